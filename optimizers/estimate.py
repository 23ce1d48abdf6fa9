"""What a compile would spend, found by running its loop on the real prompts with no model."""

from collections.abc import Collection
from dataclasses import dataclass

from wellposed.lm import Usage, current_lm, is_embedded
from wellposed.optimizers.model_calls import Call, Jobs, ModelCalls, Reply
from wellposed.optimizers.target import Answer, Answers, Target
from wellposed.programs.base import Messages, all_predictors
from wellposed.programs.forecast import minutes_for
from wellposed.runs import Progress, estimate_calls

# Typical lengths of a reply, in tokens.
_VERDICT, _REASONED_VERDICT, _REFLECTION = 25, 200, 400
_DEFINITION_WORDS = 120
_SAMPLE = 200


@dataclass(frozen=True)
class CompileEstimate:
    """`least` is round 0 alone. `most` has everything revised in every round: a bound on calls, a guess at tokens."""

    least: Usage
    most: Usage

    def __str__(self) -> str:
        return f"At least: {self.least}\nAt most:  {self.most}"


class DryRun(ModelCalls):
    """Prices each call instead of making it, and replies with text of the usual length."""

    usage: Usage = Usage()

    def __init__(self) -> None:
        self.progress, self._one_row = Progress(shown=False), Usage()
        self.minutes = 0.0  # of an embedded model, for round 0

    def ask(self, calls: Collection[Call], stage: str) -> list[Reply]:
        replies = []
        for call in calls:
            words = call.inputs.get("most_words", 0)
            self.usage += estimate_calls(call.lm, [call.messages], _REFLECTION + 2 * words)
            text = "rule " * _DEFINITION_WORDS
            picks = [{"number": 1, "note": "", "formalization": ""}]
            replies.append(Reply(outputs={"definition": text, "advice": "rule " * words, "examples": picks}))
        return replies

    def answer(self, target: Target, jobs: Jobs, stage: str) -> Answers:
        """Every predictor is taken to run once a row, and every type to be mistaken on some row."""
        outputs = target.predictor.signature.output_fields.values()
        tokens = _REASONED_VERDICT if any(field.annotation is str for field in outputs) else _VERDICT
        step, prompts = len(jobs) // _SAMPLE + 1, list[Messages]()
        for at, (row, program) in list(enumerate(jobs.items()))[::step]:
            calls = [(each.lm, each.messages(**row.inputs | row.shown)) for each in all_predictors(program).values()]
            self._one_row = sum((estimate_calls(current_lm(lm), [sent], tokens) for lm, sent in calls), Usage())
            self.add_rows(min(step, len(jobs) - at))
            prompts += [sent for _, sent in calls]
        if is_embedded(target.lm) and not self.rounds:
            self.minutes += minutes_for(target.lm, prompts, tokens, repeats=step)
        names = list(target.definitions)
        wrong = {row: names[at % len(names) :: len(jobs)] for at, row in enumerate(jobs)}
        return {row: Answer(tuple({*row.labels} ^ {*wrong[row]})) for row in jobs}

    def add_rows(self, count: int) -> None:
        self.usage += self._one_row * count
