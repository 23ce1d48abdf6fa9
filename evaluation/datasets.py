"""Which problems a program is scored on, and which program is scored when none is named."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import dspy

from wellposed.data import BENCHMARKS, load_benchmark, load_taxonomy
from wellposed.data.problems import Labels, latest, read_labels
from wellposed.data.splits import STARTERS, Splits, load_starter, sample_problems, split_problems
from wellposed.errors import InputError
from wellposed.evaluation.gold import fitting_taxonomy, written_labels
from wellposed.evaluation.prediction_file import Origin
from wellposed.programs import Checker, Classifier, DeclarativeSolver
from wellposed.programs.checking.soundness import is_soundness
from wellposed.programs.choosing import choose_program
from wellposed.programs.columns import ColumnClassifier, field_name, read_table
from wellposed.programs.labels import label_field
from wellposed.taxonomy import Taxonomy

logger = logging.getLogger(__name__)


@dataclass
class Dataset:
    """Labelled files, or one benchmark or starter set by name. `reading` holds the options of `read_labels`."""

    sources: Sequence[str]
    taxonomy_name: str | None = None
    limit: int | None = None
    keep_rare: bool = False
    seed: int = 0
    corrections: str | None = None
    reading: dict[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shipped = [name for name in self.sources if name.lower() in BENCHMARKS | STARTERS and not Path(name).is_file()]
        if shipped and len(self.sources) > 1:
            raise InputError(f"{shipped[0]} is scored alone: only files are merged")
        self._name = shipped[0].lower() if shipped else ""
        self._starter, self._benchmark = STARTERS.get(self._name), BENCHMARKS.get(self._name)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        own = "matherror" if self._starter else self._benchmark and self._benchmark.taxonomy
        if name := self.taxonomy_name or own:
            return load_taxonomy(name)
        return self._labels.taxonomy or fitting_taxonomy(self._labels.problems)

    def splits(self) -> Splits:
        """The paper's split, with a sample of its test set if there is a limit."""
        if self._starter:
            whole = load_starter(self._starter)
        else:
            whole = split_problems(self._labels.problems, self.taxonomy, seed=self.seed)
        return Splits(whole.demo, whole.reflection, self.sample(whole.test))

    def test_problems(self) -> list[dspy.Example]:
        """Files are scored whole. Of a labelled benchmark only the test split is: programs learn from the rest."""
        if self._starter or (self._benchmark and self._benchmark.taxonomy):
            return self.splits().test
        return self.sample(self._labels.problems)

    def problems_for(self, program: dspy.Module | Origin) -> list[dspy.Example]:
        """The test problems, read by the columns of a program, or of its predictions, if it has its own."""
        if isinstance(program, ColumnClassifier):
            inputs, label, multiple = program.inputs, program.label, program.multiple
        elif isinstance(program, dspy.Predict):  # a user's signature, whose fields name the columns
            output = label_field(program)
            inputs, label, multiple = list(program.signature.input_fields), output.name, output.multiple
        elif isinstance(program, Origin) and program.label:
            inputs, label, multiple = list(program.inputs), program.label, program.shape != "one"
        else:
            return self.test_problems()
        reading = {name: self.reading.get(name) for name in ("encoding", "sheet")}
        rows = read_table(self.sources, inputs, label, multiple=multiple, **reading)
        return self.sample(latest(rows, [field_name(label)]) if len(self.sources) > 1 else rows)

    def sample(self, problems: list[dspy.Example]) -> list[dspy.Example]:
        if not self.limit:
            return problems
        return sample_problems(problems, self.limit, seed=self.seed, keep_rare=self.keep_rare)

    def default_program(self) -> dict[str, dspy.Module]:
        """The program that the labels call for, by its name. With no labels, it is the solver."""
        if not self._starter and all(written_labels(problem) is None for problem in self._labels.problems):
            if self.taxonomy_name and is_soundness(self.taxonomy):
                raise InputError("no problem has error_types, or a verdict of sound, flawed or wrong_key")
            return {"declarative": DeclarativeSolver()}
        if self.taxonomy == load_taxonomy("matherror"):
            return {"shipped classifier": choose_program(None, "matherror", evidence=False)}
        return {"soundness" if is_soundness(self.taxonomy) else "zero-shot": as_checked(Classifier(self.taxonomy))}

    @cached_property
    def _labels(self) -> Labels:
        if not self._benchmark:
            return read_labels(self.sources, **self.reading)
        if self._name == "math23k":
            logger.warning(f"math23k: {self._benchmark.description}.")
        return Labels(load_benchmark(self._name, corrections=self.corrections), None)


def as_checked(program: dspy.Module) -> dspy.Module:
    """A `soundness` classifier only holds the definitions. What is scored is the checker that `check` would run."""
    return Checker(program) if isinstance(program, Classifier) and is_soundness(program.taxonomy) else program
