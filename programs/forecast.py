"""What a user is told before a run on the embedded model: how long it may take, and what is beyond the model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import dspy

from wellposed.lm import estimate, is_embedded
from wellposed.programs.base import Messages, Program, find_modules
from wellposed.programs.checking.corrector import Corrector
from wellposed.programs.checking.soundness import is_soundness
from wellposed.programs.classifier import Classifier
from wellposed.text import looks_english

_STRONGER = "name a stronger model with --lm"

_SAMPLE, _TIMED_SAMPLE = 200, 10
_REPLY_TOKENS = 110
_CALLS_PER_OPENING = 1.5  # some problems need a second call


def forecast(program: dspy.Module, lm: dspy.LM, questions: Iterable[str], count: int) -> Iterator[str]:
    """Notices for a run on `count` problems, judging by the first of their `questions`."""
    if not (count and is_embedded(lm)):
        return
    sample = list(islice(questions, _SAMPLE))
    taxonomies = (classifier.taxonomy for classifier in find_modules(program, Classifier).values())
    if (taxonomy := next(taxonomies, None)) and not is_soundness(taxonomy) and "math" in taxonomy.subject:
        yield (
            f"The {taxonomy.name} taxonomy rests on the model's opinion, and a small embedded model's is little"
            f" better than chance: use --taxonomy soundness, or {_STRONGER}."
        )
    if find_modules(program, Corrector):
        yield f"Rewriting problems is beyond a small embedded model: {_STRONGER}."
    if not all(map(looks_english, sample)):
        yield f"Some problems are not in English, which is beyond the embedded default: {_STRONGER}."
    if isinstance(program, Program):
        timed = sample[:_TIMED_SAMPLE]
        prompts = [prompt for question in timed for prompt in program.opening_prompts(question)]
        time = duration(lm, prompts, _REPLY_TOKENS, repeats=_CALLS_PER_OPENING * count / len(timed))
        yield f"The embedded model may take about {time} on this CPU, for {count:,} problem{'s' * (count != 1)}."


def duration(lm: dspy.LM, prompts: Sequence[Messages], reply_tokens: int, *, repeats: float = 1) -> str:
    """The embedded model's time, in words. All but the last message of a prompt is read only once."""
    shared = {json.dumps(prompt[:-1]): prompt[:-1] for prompt in prompts}
    tokens: float = sum(estimate(lm, start, 0).tokens for start in shared.values())
    tokens += repeats * sum(estimate(lm, prompt[-1:], reply_tokens).tokens for prompt in prompts)
    minutes = tokens / lm.engine.tokens_per_second / 60
    return f"{minutes / 60:.0f} hours" if minutes > 120 else f"{max(2, minutes):.0f} minutes"
