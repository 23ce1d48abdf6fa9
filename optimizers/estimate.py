"""What a compile would spend, from its real prompts and with no call."""

from collections.abc import Sequence
from dataclasses import dataclass

from wellposed.lm import Usage
from wellposed.optimizers import running
from wellposed.optimizers.course import Algorithm
from wellposed.optimizers.ledger import Call
from wellposed.optimizers.reflection import GuideWriter
from wellposed.runs import estimate_calls

# Typical lengths of a reply, in tokens.
_VERDICT = 25
_REASONED_VERDICT = 250
_REFLECTION = 400
_GUIDE = 2_000


@dataclass(frozen=True)
class CompileEstimate:
    """`least` is round 0 alone. `most` has everything revised in every round: a bound on calls, a guess at tokens."""

    least: Usage
    most: Usage

    def __str__(self) -> str:
        return f"At least: {self.least}\nAt most:  {self.most}"


def estimate_compile(algorithm: Algorithm, max_rounds: int) -> CompileEstimate:
    plan = algorithm.plan()
    verdict = _VERDICT if len(algorithm.course.student.predictor.signature.output_fields) == 1 else _REASONED_VERDICT

    def cost(trials: Sequence[running.Trial], calls: Sequence[Call]) -> Usage:
        costs = [estimate_calls(lm, [prompt], verdict) for trial in trials for lm, prompt in running.prompts(trial)]
        for call in calls:
            reply = _GUIDE if isinstance(call.module, GuideWriter) else _REFLECTION
            costs.append(estimate_calls(call.lm, call.prompts, reply))
        return sum(costs, Usage())

    least = cost(*plan.first)
    return CompileEstimate(least, least + cost(*plan.later) * max_rounds)
