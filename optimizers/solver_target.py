"""A target that formalizes word problems: a `DeclarativeSolver`, taught from problems with keys.

Its types are the ways to miss a key, as the solver tells them. So a row should get no label, and each label that it
gets is a mistake. A type's definition is a rule against that mistake, and its examples are worked formalizations.
"""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

import dspy

from wellposed.answers import is_placeholder
from wellposed.definitions import Case, Definition
from wellposed.errors import InputError
from wellposed.evaluation import Scores
from wellposed.lm import Predictor
from wellposed.optimizers.history import Performance
from wellposed.optimizers.target import Answer, Answers, Definitions, Guide, Target, demos_without
from wellposed.optimizers.training import Labelled, Splits
from wellposed.programs.labels import LabelField
from wellposed.programs.reflectors import DefinitionReflector, ExampleReflector, WorkedExampleReflector
from wellposed.signatures import formalizer as wording
from wellposed.signatures.guide import add_guide
from wellposed.signatures.reflectors import FAILED_ATTEMPT, SOLVER_HEADINGS, ReflectOnRule
from wellposed.solver import Status, matches_key

WRONG_ANSWER = "wrong answer"
KINDS = (WRONG_ANSWER, *(status.value for status in Status if status is not Status.SOLVED))


class SolverTarget(Target):
    headings = SOLVER_HEADINGS
    is_solver = True

    def __init__(self, program: dspy.Module, path: str, splits: Splits) -> None:
        super().__init__(program, LabelField(path, "answer", "several", values={}), splits)  # no row has a label
        self.definitions = dict.fromkeys(KINDS, Definition())

    def taught_predictors(self, part: Any) -> list[Any]:
        return [part.formalize]

    def read(self, example: dspy.Example, place: str) -> Labelled:
        if not self.part.use_solver:
            raise InputError("PRO learns from the solver's verdicts, so use_solver must be true")
        if example.get("answer") is None or is_placeholder(str(example.answer)):
            raise InputError(f"{place} has no answer, and a solver is compiled from problems with keys")
        inputs = self.inputs_of(example, place)
        return Labelled(example, inputs, inputs, (), "", place)

    def teach(self, part: Any, guide: Guide, hidden: Collection[Labelled]) -> None:
        formalizer = part.formalize
        rules = "\n".join(f"- {each.text}" for each in guide.definitions.values() if each.text)
        instructions = add_guide(formalizer.signature.instructions, "formalization", "", rules, (), wording.RULES_LEAD)
        formalizer.signature = formalizer.signature.with_instructions(instructions)
        worked = {case.question: case.correction for each in guide.definitions.values() for case in each.examples}
        formalizer.demos = [demo for demo in demos_without(formalizer, hidden) if demo["question"] not in worked]
        formalizer.demos += [dspy.Example(question=question, formalization=text) for question, text in worked.items()]

    def answer_in(self, row: Labelled, returned: Any, written: Any) -> Answer:
        if written is None or (solution := written.solution).interrupted:
            return Answer(None, returned, "the solver did not decide this row")
        key = str(row.example.answer)
        right = solution.value is not None and matches_key(solution.value, key, question=row.question)
        if right is None:
            return Answer(None, returned, f"{row.place}: cannot compare {solution.answer} with the key {key!r}")
        kind = WRONG_ANSWER if solution.status is Status.SOLVED else solution.status.value
        note = FAILED_ATTEMPT.format(written.formalization, " ".join([solution.explanation, *solution.notes]), key)
        return Answer((), returned) if right else Answer((kind,), returned, note=note)

    def score(self, judged: Answers, unjudged: int) -> Performance:
        scores = Scores(macro_f1=None, per_type={}, flawed=None, judged=len(judged), unjudged=unjudged)
        return Performance(scores=scores, solved=fmean([not answer.labels for answer in judged.values()] or [0]))

    def describe(self, definitions: Definitions) -> str:
        rules = {name: each.text for name, each in definitions.items()}
        return wording.render_formalizer(self.part.formalize.prompt_signature().instructions, rules)

    def reflectors(self, candidates: Sequence[Case]) -> tuple[Predictor, ExampleReflector]:
        keys = {row.question: str(row.example.answer) for row in self.data.training}
        return DefinitionReflector(ReflectOnRule), WorkedExampleReflector(candidates, keys)

    def about(self, name: str, module: Predictor) -> dict[str, str]:
        return {"verdict": name}
