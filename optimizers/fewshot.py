"""The paper's prompts without reflection: supplied or generated definitions, crossed with examples likewise."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from dspy.teleprompt import Teleprompter

from wellposed.definitions import Case, Definition
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.lm import model_name
from wellposed.optimizers.history import Revision
from wellposed.optimizers.model_calls import checkpointed
from wellposed.optimizers.paper import Source, Steps, Verdicts
from wellposed.optimizers.presets import Preset
from wellposed.optimizers.pro import Module, prepare
from wellposed.optimizers.target import Guide
from wellposed.optimizers.training import Rows
from wellposed.programs import Classifier
from wellposed.programs.reflectors import ExampleWriter
from wellposed.signatures.reflectors import render_groups

ExampleSource = Literal["none", "supplied", "generated"]


@dataclass(eq=False, kw_only=True)
class FewShot(Teleprompter):
    """Give a program's labels definitions and examples once, with no rounds.

    Args:
        definitions: "supplied" keeps the student's; "generated" writes them from the demonstrations.
        examples: "supplied" shows the demonstrations; "generated" classifies the other rows and invents an example
            and a counter-example a type from the mistakes; "none" is zero-shot.
        checkpoint: A JSON file that keeps the replies, so that the same compile is not paid for twice.

    A text that the model fails to write is listed in `provenance["failed"]`. Its type keeps the supplied definition,
    or goes without examples.
    """

    definitions: Source = "supplied"
    examples: ExampleSource = "supplied"
    checkpoint: StrPath | None = None
    concurrency: int = 8

    def __post_init__(self) -> None:
        for given, allowed in ((self.definitions, get_args(Source)), (self.examples, get_args(ExampleSource))):
            if given not in allowed:
                raise InputError(f"unknown source {given!r}; choose from {', '.join(allowed)}")

    def compile(self, student: Module, *, trainset: Rows, demoset: Rows | None = None) -> Module:
        splits = {"trainset": trainset, "demoset": demoset}
        target = prepare(student, splits, Preset(), classifies=self.examples == "generated")
        if target.is_solver:
            raise InputError("FewShot gives labels their definitions and examples: compile a solver with PRO")
        with checkpointed(self.checkpoint, self.concurrency) as calls:
            if not isinstance(target.part, Classifier):
                calls.find_shown(target)
            steps = Steps(target, calls, source=self.definitions)
            steps.draft()
            (draft,) = steps.drafts
            failed = [f"definition of {name}: {each.error}" for name, each in draft.revisions.items() if each.error]
            if self.examples != "supplied":
                bare = {name: Definition(text=each.text) for name, each in draft.definitions.items()}
                draft.revisions = {name: Revision(outcome="supplied", definition=each) for name, each in bare.items()}
            guide = _with_generated_examples(steps, failed) if self.examples == "generated" else draft.definitions
        provenance: dict[str, Any] = {"optimizer": "FewShot"}
        provenance |= {"definitions": self.definitions, "examples": self.examples}
        if calls.usage.calls or calls.usage.cached_calls:
            provenance |= {"model": model_name(target.lm), "failed": failed}
        compiled: Module = target.finished(Guide(guide), provenance)
        return compiled


def _with_generated_examples(steps: Steps, failed: list[str]) -> dict[str, Definition]:
    guide, answers = steps.drafts[0].definitions, steps.classify()
    steps.evaluate(answers)
    calls, described = [], steps.target.describe(guide)
    for name in guide:
        results = render_groups(Verdicts.of(name, answers).under(steps.target.headings))
        calls.append(steps.writing(ExampleWriter(), {"guide": described, "results": results}, name))
    for name, reply in zip(guide, steps.calls.ask(calls, "writing examples"), strict=True):
        if reply.error:
            failed.append(f"examples of {name}: {reply.error}")
        else:
            example, counter = reply.outputs["example"], reply.outputs["counter_example"]
            cases = (Case(question=example), Case(question=counter, applies=False))
            guide[name] = Definition(text=guide[name].text, examples=cases)
    return guide
