"""The record of a compile: every round, the winner, the cost, and why it stopped."""

from typing import Any, Literal

from wellposed.definitions import Definition
from wellposed.evaluation import Scores
from wellposed.files import StrPath, write_text
from wellposed.lm import Usage
from wellposed.signatures.classifier import one_line, render_case
from wellposed.signatures.guide import render_answer
from wellposed.text import Change, diff
from wellposed.values import Value
from wellposed.versioned import dump_versioned, parse_versioned, read_saved

FORMAT_VERSION = 3

StopReason = Literal["converged", "max_rounds", "budget", "cost", "no_reflector", "one_fold", "ahead", "stalled"]
STOP_REASONS: dict[StopReason, str] = {
    "converged": "every type converged",
    "max_rounds": "the round limit was reached",
    "budget": "the budget was spent",
    "cost": "the rounds had used their share of calls",
    "no_reflector": "no model that can reflect was named, so only prompts that need no writing were compared",
    "one_fold": "one fold leaves no unseen mistakes to reflect on",
    "ahead": "no simpler prompt scored higher",  # this and the next are found only in histories of version 2
    "stalled": "another round did not help",
}
Kept = Literal["guide", "guide with nearest examples", "nearest examples", "pasted labels", "zero-shot", "unchanged"]
KEPT: dict[Kept, str] = {
    "guide": "the written guide with its examples",
    "guide with nearest examples": "the written guide, with the labelled rows nearest to each input",
    "nearest examples": "the labelled rows nearest to each input, with no guide",
    "pasted labels": "the labelled rows, pasted in as examples",
    "zero-shot": "your own prompt, with nothing added",
    "unchanged": "the program as it was",
}


class Mistake(Value):
    """A false negative of one type (`missed`), or a false positive. For a solver, `note` says what went wrong."""

    question: str
    missed: bool
    note: str = ""


class Revision(Value):
    """How one type came by its text in one round. `rouge` compares that text with the round before.

    A type is "untested" when no row that was scored has it.
    """

    outcome: Literal["supplied", "written", "revised", "unchanged", "frozen", "undone", "failed", "untested"]
    definition: Definition
    rouge: float | None = None
    converged: bool = False
    mistakes: tuple[Mistake, ...] = ()
    analysis: str = ""
    error: str = ""


class Performance(Value):
    """How one prompt did. `metric` is the user's own, and `broken` names the `keep_right` rows that it got wrong.

    A solver has no labels to score. Its score is the share of problems `solved`.
    """

    scores: Scores
    solved: float | None = None
    metric: float | None = None
    broken: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Higher is better. The unjudged share is discounted, so that a prompt cannot win by failing on hard rows."""
        score = (self.scores.macro_f1 or self.solved or 0.0) if self.metric is None else self.metric
        discount = abs(score) * self.scores.unjudged / (self.scores.judged + self.scores.unjudged)
        return self.scores.judged > 0, -len(self.broken), score - discount

    def rows(self, column: str) -> int:
        return self.scores.per_type[column].support if column in self.scores.per_type else 0

    def f1(self, column: str) -> float:
        return self.scores.per_type[column].f1 if column in self.scores.per_type else 0.0

    def f1_text(self, column: str) -> str:
        return f"{self.f1(column):.2f}" if self.rows(column) else "-"

    def headline(self) -> str:
        parts = ["macro-F1 none" if self.scores.macro_f1 is None else f"macro-F1 {self.scores.macro_f1:.3f}"]
        parts = parts if self.solved is None else [f"solve rate {self.solved:.3f}"]
        parts += [] if self.metric is None else [f"metric {self.metric:.3f}"]
        parts += [f"{self.scores.unjudged} unjudged"] if self.scores.unjudged else []
        parts += [f"{len(self.broken)} of keep_right wrong"] if self.broken else []
        return ", ".join(parts)


class Round(Performance):
    """One guide and its scores. Round 0 has the first definitions; each later one revises the one before.

    `predictions` are on the training rows that were run (None is unjudged). `scores` are on the validation
    set, if there is one.
    """

    number: int
    revisions: dict[str, Revision]
    predictions: tuple[tuple[str, ...] | None, ...]
    usage: Usage
    rules: str = ""

    @property
    def definitions(self) -> dict[str, Definition]:
        return {name: revision.definition for name, revision in self.revisions.items()}

    @property
    def rouge(self) -> dict[str, float | None]:
        return {name: revision.rouge for name, revision in self.revisions.items()}

    def __str__(self) -> str:
        lines = [f"round {self.number}: {self.headline()} ({self.usage})"]
        width = max(map(len, self.revisions))
        compared = any(rouge is not None for rouge in self.rouge.values())
        for name, revision in self.revisions.items():
            rouge = "    -" if revision.rouge is None else f"{revision.rouge:.3f}"
            cells = [f"{name:<{width}}"]
            cells += [f"rows {self.rows(name) or '-':>3}", f"F1 {self.f1_text(name):>4}"] if self.solved is None else []
            cells += [f"ROUGE {rouge}"] if compared else []
            cells += [f"{revision.outcome}: {revision.error}" if revision.error else revision.outcome]
            lines.append(f"  {'  '.join(cells)}")
        return "\n".join(lines)


class Candidate(Performance):
    """One of the prompts that `auto` chooses among. `prompt_tokens` is the estimate for one row.

    The one that the rounds refined has the number of its best `round`.
    """

    name: Kept
    prompt_tokens: int
    round: int | None = None


class SuspectLabel(Value):
    """A row whose labels are probably a slip. `suggested` are the model's, given before it had seen the row."""

    place: str
    text: str
    labels: tuple[str, ...]
    suggested: tuple[str, ...]
    reason: str

    def __str__(self) -> str:
        labels = f"{render_answer(self.labels)}, perhaps {render_answer(self.suggested)}"
        return f"{self.place}: {one_line(self.text):.100}\n    {labels}. {one_line(self.reason)}"


class CompileHistory(Value):
    """What `PRO.compile` leaves on its result, as `compile_history`. `print` it, or `save` it as JSON.

    `kept` names the prompt that the result has, `prompt` is its messages, and `quoted` counts the training rows in it.
    `doubts` are the rows whose labels are probably slips.
    """

    model: str
    reflection_model: str
    threshold: float
    rounds: tuple[Round, ...]
    stop_reason: StopReason
    usage: Usage
    folds: int = 0
    candidates: tuple[Candidate, ...] = ()
    kept: Kept = "guide"
    doubts: tuple[SuspectLabel, ...] = ()
    prompt: tuple[dict[str, Any], ...] = ()
    quoted: int | None = None

    @property
    def best(self) -> Round:
        """The round that `auto` chose, or else the best-scoring one. A tie goes to the earlier."""
        chosen = [self.rounds[each.round] for each in self.candidates if each.round is not None]
        return max(chosen or self.rounds, key=lambda round_: round_.rank)

    @property
    def winner(self) -> Performance:
        """How the prompt that was kept did. That is `best`, unless a simpler prompt beat the rounds."""
        return next((each for each in self.candidates if each.name == self.kept), self.best)

    @property
    def columns(self) -> list[str]:
        return list(self.best.scores.per_type)

    @property
    def untested(self) -> list[str]:
        """The types that no scored row has."""
        return [name for name in self.best.revisions if self.best.solved is None and not self.best.rows(name)]

    @property
    def stopped(self) -> str:
        """Why, in words."""
        if self.stop_reason == "converged" and not all(each.converged for each in self.rounds[-1].revisions.values()):
            return "no type with mistakes to learn from was still changing"
        return STOP_REASONS[self.stop_reason]

    @property
    def why(self) -> str:
        """What was kept and why, in plain words."""
        if self.kept == "unchanged":
            return f"Kept {KEPT[self.kept]}, since the new prompt got a keep_right row wrong."
        kept = self.winner
        number = kept.round if isinstance(kept, Candidate) else self.best.number
        what = KEPT[self.kept] + ("" if number is None else f", from round {number}")
        top = max([*self.candidates, *self.rounds], key=lambda each: each.rank)
        if top.rank == kept.rank:
            return f"Kept {what}, with {kept.headline()}. No other prompt scored higher."
        return (
            f"Kept {what}, with {kept.headline()}. Another prompt had {top.headline()}, but it is longer, "
            "and so small a lead may be chance."
        )

    def changes(self, number: int, error_type: str) -> list[tuple[Change, str]]:
        """A word-level diff of one type's text, from the round before. Its examples are compared by line."""
        old = self.rounds[number - 1].definitions[error_type] if number else Definition()
        new = self.rounds[number].definitions[error_type]
        before, after = ("".join(f"{render_case(case)}\n" for case in each.examples) for each in (old, new))
        return [*diff(old.text, new.text), ("kept", "\n"), *diff(before, after, by_line=True)]

    def summary(self) -> str:
        lines = [f"On {self.best.scores.judged} rows that the prompt had not seen:"] if self.candidates else []
        width = max((len(each.name) for each in self.candidates), default=0)
        for each in self.candidates:
            lines.append(f"  {each.name:<{width}}  {each.headline()}, about {each.prompt_tokens:,} tokens a row")
        lines += ["These labels may be wrong:", *(f"  {row}" for row in self.doubts)] if self.doubts else []
        lines += [f"No row was left to score {', '.join(self.untested)}."] if self.untested else []
        lines += [self.why, f"Stopped because {self.stopped}. Answered by {self.model}. In all: {self.usage}."]
        if self.quoted == 0:
            lines += ["The prompt quotes none of the training rows."]
        elif self.quoted:
            lines += [f"The prompt quotes {self.quoted:,} of the training rows: whoever gets its export can read them."]
        return "\n".join(lines)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.rounds), self.summary()])

    def save(self, path: StrPath) -> None:
        write_text(path, dump_versioned(self, FORMAT_VERSION))

    @classmethod
    def load(cls, path: StrPath) -> "CompileHistory":
        return parse_versioned(read_saved(path), cls, FORMAT_VERSION, name=str(path), what="a compile history")
