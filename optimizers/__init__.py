"""Compiling a program's prompt from labelled rows."""

from wellposed.optimizers.fewshot import FewShot
from wellposed.optimizers.history import CompileHistory, Revision, Round
from wellposed.optimizers.metrics import answer_feedback, answer_metric, label_feedback, label_metric
from wellposed.optimizers.presets import Preset
from wellposed.optimizers.pro import PRO, rouge1
from wellposed.optimizers.report import write_report
from wellposed.programs.reflectors import DefinitionReflector, DefinitionWriter, ExampleReflector, ExampleWriter

__all__ = [
    "PRO",
    "CompileHistory",
    "DefinitionReflector",
    "DefinitionWriter",
    "ExampleReflector",
    "ExampleWriter",
    "FewShot",
    "Preset",
    "Revision",
    "Round",
    "answer_feedback",
    "answer_metric",
    "label_feedback",
    "label_metric",
    "rouge1",
    "write_report",
]
