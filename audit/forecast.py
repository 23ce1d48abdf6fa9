"""What a user is told before a run on the embedded model: how long it may take, and what is beyond the model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean

from wellposed.audit.task import Problem, Task
from wellposed.lm import estimate, is_embedded
from wellposed.programs import Program
from wellposed.programs.checking.soundness import is_soundness
from wellposed.text import looks_english

_SAMPLE = 200
_REPLY_TOKENS = 110
_CALLS_PER_OPENING = 1.5  # some problems need a second call
_STRONGER = "name a stronger model with --lm"


def forecast(task: Task, pending: Iterable[Problem], left: int) -> Iterator[str]:
    """Notices for the `left` problems that are pending."""
    if not (left and is_embedded(task.lm)):
        return
    sample = list(islice(pending, _SAMPLE))
    if task.taxonomy and not is_soundness(task.taxonomy):
        yield (
            f"The {task.taxonomy.name} taxonomy rests on the model's opinion, and a small embedded model's is little"
            f" better than chance: use --taxonomy soundness, or {_STRONGER}."
        )
    if task.command == "fix":
        yield f"Rewriting problems is beyond a small embedded model: {_STRONGER}."
    if not all(looks_english(problem.question) for problem in sample):
        yield f"Some problems are not in English, which is beyond the embedded default: {_STRONGER}."
    if isinstance(task.program, Program):
        minutes = _tokens(task, task.program, sample, left) / task.lm.engine.tokens_per_second / 60
        time = f"{minutes / 60:.0f} hours" if minutes > 120 else f"{max(2, minutes):.0f} minutes"
        yield f"The embedded model may take about {time} on this CPU, for {left:,} problem{'s' * (left != 1)}."


def _tokens(task: Task, program: Program, sample: Sequence[Problem], left: int) -> float:
    """All but the last message of a prompt is read only once."""
    openings = [program.opening_prompts(problem.question) for problem in sample[:10]]
    once = sum(estimate(task.lm, prompt[:-1], 0).tokens for prompt in openings[0])
    each = fmean(sum(estimate(task.lm, p[-1:], _REPLY_TOKENS).tokens for p in prompts) for prompts in openings)
    return once + left * each * _CALLS_PER_OPENING
