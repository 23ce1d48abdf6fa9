"""Before a run: what a row may cost, what is beyond the embedded model, and how long the rest may take it."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import dspy

from wellposed.errors import BeyondDefaultModel
from wellposed.lm import Usage, estimate, fetch_weights, is_embedded
from wellposed.programs.base import Messages, Program, find_modules, one_prompt_each
from wellposed.programs.checking.corrector import Corrector
from wellposed.programs.checking.soundness import has_own_rules, is_soundness
from wellposed.programs.choosing import checker_in
from wellposed.programs.classifier import Classifier
from wellposed.runs import estimate_calls

logger = logging.getLogger(__name__)

MOST_MINUTES = 180
"""The longest run that is begun on a model that nobody chose."""

_SAMPLE = 10
_REPLY_TOKENS = 90
_CALLS_PER_OPENING = 1.3  # some problems need a retry or a third attempt


def cost_of(program: dspy.Module, lm: dspy.LM, inputs: dict[str, Any], *, doubted: bool = False) -> Usage:
    """The likely cost of the calls that every row gets, or of all that a checker makes for a `doubted` one."""
    if not isinstance(program, Program):  # which calls a user's module makes is not known
        return estimate_calls(lm, one_prompt_each(program, " ".join(map(str, inputs.values())), inputs))
    further = program.further_prompts(**inputs) if doubted and checker_in(program) else []
    return estimate_calls(lm, [*program.opening_prompts(**inputs), *further])


def ready_model(program: dspy.Module, lm: dspy.LM, questions: Iterable[str], count: int, *, dry: bool = False) -> None:
    """Download an embedded model for a run on `count` problems, of which `questions` gives the first.

    What the model cannot do well is refused first, unless the user named it. A `dry` run only says so.
    """
    if not (count and is_embedded(lm)):
        return
    minutes = None
    if isinstance(program, Program):
        sample = list(islice(questions, _SAMPLE))
        prompts = [prompt for question in sample for prompt in program.opening_prompts(question)]
        minutes = minutes_for(lm, prompts, _REPLY_TOKENS, _CALLS_PER_OPENING * count / len(sample))
    work = f"{count:,} row{'s' * (count > 1)}"
    ready_embedded(program, lm, minutes, work, "--limit N takes only the first few", dry=dry)


def ready_embedded(
    program: dspy.Module,
    lm: dspy.LM,
    minutes: float | None,
    work: str,
    less: str,
    beyond: Iterable[str] = (),
    *,
    dry: bool,
) -> None:
    """As `ready_model`, for `work` that is known to take `minutes`. `less` says how to ask for less of it."""
    obstacles = [*beyond, *_beyond_a_small_model(program)]
    if minutes is not None:
        time = f"The embedded model may take about {_in_words(minutes)} on this CPU, for {work}"
        if minutes > MOST_MINUTES:
            obstacles.append(f"{time} ({less})")
        elif lm.engine.named or not obstacles:
            logger.warning(f"{time}.")
    if obstacles and not lm.engine.named:
        refusal = f"{obstacles[0]}. To run it anyway, name it (--lm embedded); or name a stronger model"
        if not dry:
            raise BeyondDefaultModel(refusal[0].lower() + refusal[1:])
        obstacles = [f"Without --lm, this run would be refused. {refusal}"]
    for obstacle in obstacles:
        logger.warning(f"{obstacle}.")
    if not dry:
        fetch_weights(lm)


def _beyond_a_small_model(program: dspy.Module) -> Iterator[str]:
    if find_modules(program, Corrector):
        yield "Rewriting problems is beyond the small embedded model"
    classifier = next(iter(find_modules(program, Classifier).values()), None)
    if classifier is None or "math" not in (taxonomy := classifier.taxonomy).subject:
        return
    chance = "rests on the model's opinion, and the small embedded model's is little better than chance"
    if not is_soundness(taxonomy):
        yield f"The {taxonomy.name} taxonomy {chance}"
    elif not ((checker := checker_in(program)) and checker.evidence):
        yield f"A check without the solver {chance}"
    elif has_own_rules(classifier):
        yield "The small embedded model checks by equations alone, and would leave out your own types and definitions"


def minutes_for(lm: dspy.LM, prompts: Sequence[Messages], reply_tokens: int, repeats: float) -> float:
    """The embedded model's time for these prompts. All but the last message of a prompt is read only once."""
    shared = {json.dumps(prompt[:-1]): prompt[:-1] for prompt in prompts}
    tokens: float = sum(estimate(lm, start, 0).tokens for start in shared.values())
    tokens += repeats * sum(estimate(lm, prompt[-1:], reply_tokens).tokens for prompt in prompts)
    return float(tokens / lm.engine.tokens_per_second / 60)


def _in_words(minutes: float) -> str:
    return f"{minutes / 60:.0f} hours" if minutes > 120 else f"{max(2, minutes):.0f} minutes"
