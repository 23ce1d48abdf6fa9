"""The paper's prompts without reflection: supplied or generated definitions, crossed with examples likewise."""

from collections.abc import Iterable
from typing import Literal, TypeVar, get_args

import dspy
from dspy.teleprompt import Teleprompter

from wellposed.definitions import Case, Definition
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.lm import model_name
from wellposed.optimizers.ledger import Ledger
from wellposed.optimizers.reflection import ExampleWriter, Results
from wellposed.optimizers.steps import Source, Steps, only_classifier
from wellposed.optimizers.training import prepare

Student = TypeVar("Student", bound=dspy.Module)
ExampleSource = Literal["none", "supplied", "generated"]


class FewShot(Teleprompter):
    """Give a `Classifier` definitions and examples once, with no rounds.

    Args:
        definitions: "supplied" keeps the student's; "generated" writes them from the demonstrations.
        examples: "supplied" shows the demonstrations; "generated" classifies the other rows and invents an example
            and a counter-example a type from the mistakes; "none" is zero-shot.
        checkpoint: A JSON file that keeps the replies, so that the same compile is not paid for twice.

    A text that the model fails to write is listed in `provenance["failed"]`. Its type keeps the supplied definition,
    or goes without examples.
    """

    def __init__(
        self,
        *,
        definitions: Source = "supplied",
        examples: ExampleSource = "supplied",
        checkpoint: StrPath | None = None,
        concurrency: int = 8,
    ) -> None:
        super().__init__()
        for given, allowed in ((definitions, get_args(Source)), (examples, get_args(ExampleSource))):
            if given not in allowed:
                raise InputError(f"unknown source {given!r}; choose from {', '.join(allowed)}")
        self.definitions, self.examples, self.concurrency = definitions, examples, concurrency
        self.checkpoint = checkpoint

    def compile(
        self, student: Student, *, trainset: Iterable[dspy.Example], demoset: Iterable[dspy.Example] | None = None
    ) -> Student:
        compiled: Student = student.deepcopy()
        classifier = only_classifier(compiled)
        data = prepare(classifier.taxonomy, trainset, demoset)
        with Ledger(concurrency=self.concurrency, checkpoint=self.checkpoint) as ledger:
            steps = Steps(classifier, data, ledger)
            drafts = steps.draft(self.definitions)
            failed = [f"definition of {name}: {draft.error}" for name, draft in drafts.items() if draft.error]
            guide = {name: draft.definition for name, draft in drafts.items()}
            if self.examples != "supplied":
                guide = {name: Definition(text=definition.text) for name, definition in guide.items()}
            if self.examples == "generated":
                guide = _with_generated_examples(steps, guide, failed)
        classifier.define(guide)
        classifier.provenance = {"optimizer": "FewShot", "definitions": self.definitions, "examples": self.examples}
        if steps.ledger.usage.calls or steps.ledger.usage.cached_calls:
            classifier.provenance |= {"model": model_name(classifier.labellers[0].lm), "failed": failed}
        return compiled


def _with_generated_examples(steps: Steps, guide: dict[str, Definition], failed: list[str]) -> dict[str, Definition]:
    if not steps.rows:
        raise InputError("every row is a demonstration, so none is left to classify: add rows to the trainset")
    predictions, _ = steps.judge(guide, must_answer=True)
    calls = [
        steps.reflect(ExampleWriter(), steps.reflection_inputs(guide, name, Results.of(name, steps.rows, predictions)))
        for name in guide
    ]
    written = dict(guide)
    for name, reply in zip(guide, steps.ledger.ask(calls, "writing examples"), strict=True):
        if reply.error:
            failed.append(f"examples of {name}: {reply.error}")
        else:
            example, counter = reply.outputs["example"], reply.outputs["counter_example"]
            cases = (Case(question=example), Case(question=counter, applies=False))
            written[name] = Definition(text=guide[name].text, examples=cases)
    return written
