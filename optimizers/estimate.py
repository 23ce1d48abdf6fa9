"""What a compile would spend, from its real prompts and with no call."""

from collections.abc import Iterable
from dataclasses import dataclass

from wellposed.lm import Usage
from wellposed.optimizers.ledger import Call
from wellposed.optimizers.reflection import Results
from wellposed.optimizers.steps import Source, Steps
from wellposed.runs import estimate_calls

# Typical lengths of a reply, in tokens.
_VERDICT = 25
_REASONED_VERDICT = 250
_REFLECTION = 400


@dataclass(frozen=True)
class CompileEstimate:
    """`least` is round 0 alone. `most` has every type revised in every round: a bound on calls, a guess at tokens."""

    least: Usage
    most: Usage

    def __str__(self) -> str:
        return f"At least: {self.least}\nAt most:  {self.most}"


def estimate_compile(steps: Steps, source: Source, max_rounds: int) -> CompileEstimate:
    # Definitions are not written yet, so a filler of their usual length stands in.
    filler = " rule" * (_REFLECTION // 2)
    guide = {name: d.model_copy(update={"text": d.text + filler}) for name, d in steps.starting_point().items()}
    verdict = _VERDICT if steps.classifier.strategy == "direct" else _REASONED_VERDICT
    classifying = _cost(steps.classify_calls(guide, steps.rows + steps.data.validation), verdict)
    reflecting = Usage()
    for name in guide:
        results = Results.of(name, steps.rows, [()] * len(steps.rows))
        reflecting += _cost(steps.revise_calls(guide, name, results, attempt=0), _REFLECTION)
    least = _cost(steps.draft_calls(source).values(), _REFLECTION) + classifying
    return CompileEstimate(least, sum([reflecting + classifying] * max_rounds, least))


def _cost(calls: Iterable[Call], reply_tokens: int) -> Usage:
    return sum((estimate_calls(call.lm, call.prompts, reply_tokens) for call in calls), Usage())
