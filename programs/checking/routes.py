"""Testing a key against routes to the answer that never saw it. No model is asked here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from wellposed.answers import final_answer
from wellposed.findings import Evidence, KeyRoute, KeyStatus, Witness
from wellposed.programs.checking.request import Request, same_answer

_MOST_RESPONSES = 0.8  # the share of a row's responses that must give one answer for them to count as a route


@dataclass(frozen=True)
class Route:
    """One answer, and how it was reached. `reaches_key` is None if that cannot be told."""

    by: KeyRoute
    answer: str
    reaches_key: bool | None


@dataclass(frozen=True)
class KeyTest:
    """What became of a key, and the routes that reached or refuted it. For an unchecked key they are all that ran."""

    status: KeyStatus
    routes: Sequence[Route] = ()

    @property
    def checked_by(self) -> list[KeyRoute]:
        return [] if self.status == "unchecked" else sorted({route.by for route in self.routes}, reverse=True)

    @property
    def notes(self) -> list[str]:
        if self.status != "unchecked":
            return []
        answers = " or ".join(dict.fromkeys(route.answer for route in self.routes))
        if not answers:
            return ["The key was not checked: there is no answer to compare it with."]
        if all(route.reaches_key is None for route in self.routes):
            return [f"The key was not checked: it cannot be compared with the answer, {answers}."]
        return [f"The key was not checked: the answer came out as {answers}, which was not confirmed."]

    def evidence(self, request: Request) -> Evidence:
        """A refuted key beside the answers that agree against it."""
        answers = dict.fromkeys(Witness(label=route.by, value=route.answer) for route in self.routes)
        return Evidence(
            kind="answer_key",
            summary=f"The key says {request.key}, but solutions that never saw it agree on {self.routes[0].answer}.",
            witnesses=(Witness(label="key", value=str(request.key)), *answers),
        )


def judge_key(request: Request, routes: Sequence[Route], same: Callable[[str, str], bool | None]) -> KeyTest:
    """A key is wrong if two routes agree against it and none reaches it, and right if it is not outvoted.

    One route alone refutes nothing: it may have slipped. One that reaches the key has the key's author beside it.
    """
    if request.key is None:
        return KeyTest("absent")
    reaching = [route for route in routes if route.reaches_key]
    others = [route for route in routes if not route.reaches_key]
    groups = (
        [route, *(other for other in others[place + 1 :] if same(route.answer, other.answer))]
        for place, route in enumerate(others)
    )
    against = max((group for group in groups if False in (each.reaches_key for each in group)), key=len, default=[])
    if reaching:
        return KeyTest("agrees", reaching) if len(reaching) >= len(against) else KeyTest("unchecked", routes)
    return KeyTest("disagrees", against) if len(against) > 1 else KeyTest("unchecked", routes)


@lru_cache(maxsize=32)  # they decide whether a row is disputed, and then count in its check
def from_responses(request: Request) -> Sequence[Route]:
    """The answer that most of the user's responses give, if any. They are one route, as they may share a mistake."""
    answers = [final_answer(response) or response for response in request.responses]
    verdicts = {answer: request.fits(answer) for answer in set(answers)}
    needed = _MOST_RESPONSES * len(answers)
    reaching, missing = ([answer for answer in answers if verdicts[answer] is side] for side in (True, False))
    if reaching and len(reaching) >= needed:
        return [Route("responses", reaching[0], True)]
    for answer in dict.fromkeys(missing if len(missing) >= needed else []):
        if sum(bool(same_answer(answer, other, request.question)) for other in missing) >= needed:
            return [Route("responses", answer, False)]
    return []
