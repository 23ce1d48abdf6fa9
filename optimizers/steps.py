"""The steps of a compile, each usable alone: draft the definitions, classify and score, revise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from wellposed.definitions import Case, Definition
from wellposed.errors import InputError, ModelError
from wellposed.evaluation import Scores, score
from wellposed.lm import Predictor
from wellposed.optimizers.convergence import similarity
from wellposed.optimizers.history import Revision, Round
from wellposed.optimizers.ledger import Call, Ledger, Reply
from wellposed.optimizers.presets import Preset
from wellposed.optimizers.reflection import DefinitionReflector, DefinitionWriter, ExampleReflector, Results
from wellposed.optimizers.training import Labelled, TrainingData
from wellposed.programs import Classifier
from wellposed.programs.base import find_modules
from wellposed.signatures import reflecting as prompts
from wellposed.signatures.classifying import render_guide, render_type

Source = Literal["generated", "supplied"]
Definitions = Mapping[str, Definition]
Predictions = tuple[tuple[str, ...] | None, ...]

FOLDS = 3
"""Held-out examples are dropped a third at a time. One at a time, no two prompts would share a cached prefix."""


def only_classifier(program: Any) -> Classifier:
    """The one classifier in a program, which may be the program itself."""
    found: dict[str, Classifier] = find_modules(program, Classifier)
    if len(found) != 1:
        held = f"holds {len(found)} ({', '.join(found)}): compile each on its own" if found else "holds none"
        raise InputError(f"this optimizer compiles one Classifier, and the program {held}")
    return next(iter(found.values()))


@dataclass
class Steps:
    classifier: Classifier
    data: TrainingData
    ledger: Ledger
    preset: Preset = Preset()  # noqa: RUF009  (immutable)
    reflection_lm: Any = None

    @property
    def rows(self) -> list[Labelled]:
        """The rows to classify and reflect on."""
        return self.data.demos + self.data.reflection if self.preset.hold_out else self.data.reflection

    def draft_calls(self, source: Source) -> dict[str, Call]:
        """A call for each definition that must be written."""
        supplied = self.classifier.definitions
        names = [name for name, given in supplied.items() if source == "generated" or not given.text]
        return {name: self._draft_call(name) for name in names}

    def draft(self, source: Source) -> dict[str, Revision]:
        """Each type's first definition, with its demonstrations as examples."""
        calls = self.draft_calls(source)
        replies = dict(zip(calls, self.ledger.ask(list(calls.values()), "writing definitions"), strict=True))
        drafts = {}
        for name, first in self.starting_point().items():
            if (reply := replies.get(name)) is None:
                drafts[name] = Revision(outcome="supplied", definition=first)
            elif reply.error:
                drafts[name] = Revision(outcome="failed", definition=first, error=reply.error)
            else:
                written = Definition(text=reply.outputs["definition"], examples=first.examples)
                drafts[name] = Revision(
                    outcome="written", definition=written, analysis=reply.outputs.get("analysis", "")
                )
        return drafts

    def starting_point(self) -> dict[str, Definition]:
        """The student's definitions. A type with no examples of its own shows its demonstrations."""
        return {
            name: Definition(text=given.text, examples=given.examples or self.data.demonstrations(name))
            for name, given in self.classifier.definitions.items()
        }

    def classify_calls(self, definitions: Definitions, rows: Sequence[Labelled]) -> list[Call]:
        shown = {case.question for definition in definitions.values() for case in definition.examples}
        held = [row.question for row in rows if row.question in shown] if self.preset.hold_out else []
        classifiers: dict[str, Classifier] = {}
        for fold in filter(None, (held[start::FOLDS] for start in range(FOLDS))):
            classifiers |= dict.fromkeys(fold, self._classifier(definitions, without=fold))
        whole = self._classifier(definitions)
        return [Call(classifiers.get(row.question, whole), {"question": row.question}) for row in rows]

    def classify(self, definitions: Definitions, rows: Sequence[Labelled]) -> list[Reply]:
        return self.ledger.ask(self.classify_calls(definitions, rows), "classifying")

    def judge(self, definitions: Definitions, *, must_answer: bool) -> tuple[Predictions, Scores]:
        """The predictions to reflect on, and the scores that pick the best round."""
        rows, validation = self.rows, self.data.validation
        replies = self.classify(definitions, rows + validation)
        predictions = tuple(None if reply.error else tuple(reply.outputs["error_types"]) for reply in replies)
        gold = [row.labels for row in validation or rows]
        scores = score(gold, predictions[-len(gold) :], self.classifier.taxonomy.names)
        if must_answer and not scores.judged:
            raise ModelError(f"the model classified none of {len(gold)} rows; the last failure: {replies[-1].error}")
        return predictions[: len(rows)], scores

    def revise(self, last: Round, names: Sequence[str], threshold: float) -> dict[str, Revision]:
        """Revise the named types from their mistakes in the last round."""
        results = {name: Results.of(name, self.rows, last.predictions) for name in names}
        calls = {
            name: self.revise_calls(last.definitions, name, result, attempt=last.number)
            for name, result in results.items()
            if result.mistakes
        }
        replies = iter(self.ledger.ask([call for pair in calls.values() for call in pair], "reflecting"))
        revisions = {}
        for name, result in results.items():
            old = last.definitions[name]
            if name not in calls:
                # With rows unjudged, "no mistakes" proves nothing.
                settled = None not in last.predictions
                revisions[name] = Revision(outcome="unchanged", definition=old, rouge=1.0, converged=settled)
                continue
            text, picks = next(replies), next(replies)
            examples = old.examples if picks.error else calls[name][1].module.chosen(picks.outputs["examples"])
            new = Definition(text=text.outputs.get("definition", old.text), examples=self._within_limit(examples, old))
            error, rouge = text.error or picks.error, similarity(old, new)
            revisions[name] = Revision(
                outcome="failed" if error else "revised",
                definition=new,
                rouge=rouge,
                converged=not error and rouge > threshold,
                mistakes=result.mistakes,
                analysis=text.outputs.get("analysis", ""),
                error=error,
            )
        return revisions

    def revise_calls(self, definitions: Definitions, name: str, results: Results, *, attempt: int) -> tuple[Call, Call]:
        """The definition reflector's call and the example reflector's."""
        inputs = self.reflection_inputs(definitions, name, results)
        current = definitions[name].examples
        shown = {case.question for case in current}
        offered = results.missed + results.false_alarms + (results.passed if self.preset.contrast else [])
        candidates = [*current, *(case for case in offered if case.question not in shown)]
        numbered = prompts.render_groups({prompts.CURRENT: current, **results.groups()}, candidates)
        if self.preset.max_examples:
            numbered += f"\n\n{prompts.render_limit(self.preset.max_examples)}"
        return (
            self.reflect(DefinitionReflector(), inputs, attempt),
            self.reflect(ExampleReflector(candidates), inputs | {"results": numbered}, attempt),
        )

    def reflection_inputs(self, definitions: Definitions, name: str, results: Results) -> dict[str, str]:
        return {
            "guide": render_guide(self.classifier.taxonomy, definitions),
            "error_type": render_type(self.classifier.taxonomy[name]),
            "results": prompts.render_groups(results.groups()),
        }

    def reflect(self, module: Predictor, inputs: dict[str, str], attempt: int = 0) -> Call:
        module.lm = self.reflection_lm or self.classifier.labellers[0].lm
        return Call(module, inputs, attempt)

    def _draft_call(self, name: str) -> Call:
        taxonomy = self.classifier.taxonomy
        inputs = {"error_type": render_type(taxonomy[name])}
        if not self.preset.contrast:
            inputs |= {"subject": taxonomy.subject, "texts": prompts.render_texts(self.data.demonstrations(name))}
            return self.reflect(DefinitionWriter(), inputs)
        cases = [
            row.as_case(name).model_copy(update={"note": prompts.render_labels([t for t in row.labels if t != name])})
            for row in self.data.demos + self.data.reflection
        ]
        groups: dict[str, Sequence[Case]] = {
            prompts.WITH_TYPE: [case for case in cases if case.applies],
            prompts.WITHOUT_TYPE: [case for case in cases if not case.applies],
        }
        inputs |= {"guide": render_guide(taxonomy, self.classifier.definitions), "texts": prompts.render_groups(groups)}
        return self.reflect(DefinitionWriter(contrast=True), inputs)

    def _classifier(self, definitions: Definitions, without: Sequence[str] = ()) -> Classifier:
        classifier: Classifier = self.classifier.deepcopy()
        for copy, original in zip(classifier.labellers, self.classifier.labellers, strict=True):
            copy.lm = original.lm
        classifier.define(
            {
                name: Definition(text=old.text, examples=tuple(c for c in old.examples if c.question not in without))
                for name, old in definitions.items()
            }
        )
        return classifier

    def _within_limit(self, examples: tuple[Case, ...], old: Definition) -> tuple[Case, ...]:
        """Past the limit the older examples go first: the new ones answer this round's mistakes."""
        if not self.preset.max_examples:
            return examples
        known = {case.question for case in old.examples}
        kept = sorted(examples, key=lambda case: case.question in known)[: self.preset.max_examples]
        return tuple(case for case in examples if case in kept)
