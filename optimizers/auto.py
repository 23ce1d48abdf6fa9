"""The `auto` preset for labels: a guide written from all the rows, which must beat the simpler prompts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from wellposed.definitions import Definition
from wellposed.lm.nearest import Nearest, NearRow, as_text
from wellposed.optimizers.folds import FoldSteps
from wellposed.optimizers.history import Kept, Revision, SuspectLabel
from wellposed.optimizers.label_target import LabelTarget
from wellposed.optimizers.model_calls import Call
from wellposed.optimizers.presets import Draft
from wellposed.optimizers.target import Answers, Guide
from wellposed.optimizers.training import Labelled
from wellposed.programs.reflectors import GuideWriter
from wellposed.signatures import guide as wording
from wellposed.text import words

_USUAL_EXAMPLES, _MOST_EXAMPLE_TOKENS = 100, 16_000  # what a prompt should hold
_WRITERS_ROWS, _MOST_WRITERS_TOKENS = 400, 32_000
_NEAREST = 12
_DEMO_TOKENS = 8  # what the chat format adds to each field of a demo
_FRAME_TOKENS = 80  # a guide's headings, or the field for nearest examples
_ADVICE_WORDS, _RULE_WORDS, _MOST_WORDS = 150, 30, 3_000
_TOKENS_PER_WORD = 2
_POOL = 1_000  # of rows to pick examples from, which takes time with the square of this


@dataclass
class AutoSteps(FoldSteps):
    target: LabelTarget
    examples_a_type: int = 1
    tried: dict[Kept, Answers] = field(default_factory=dict)
    slips: dict[Labelled, str] = field(default_factory=dict)
    """The rows that the guide's writer takes for slips, with its reasons."""
    pools: dict[tuple[Labelled, ...], Nearest] = field(default_factory=dict)
    """Each set of rows is indexed once."""

    def draft(self) -> None:
        """Try the simpler prompts, and write each draft's guide from its rows and the mistakes made with no guide."""
        super().draft()
        rows = self.drafts[0].learns_from
        too_many = sum(row.tokens for row in rows) > self._room()
        if too_many and not (self.target.is_agent or any(row.has_media for row in rows)) and self._nearest_count():
            self.form = "guide with nearest examples" if self.can_reflect else "nearest examples"
        elif not self.can_reflect:
            self.form = "pasted labels"
        self._add_rival("zero-shot", lambda _: Guide())
        if self.form != "pasted labels":
            self._add_rival("pasted labels", self._pasted)
        if self.form == "guide with nearest examples":
            self._add_rival("nearest examples", self._nearest)
        if self.can_reflect:
            self._write()

    def guide(self, draft: Draft) -> Guide:
        if self.form == "guide with nearest examples":
            return replace(self._nearest(draft), definitions=draft.definitions, advice=draft.advice)
        forms = {"guide": self._with_examples, "pasted labels": self._pasted, "nearest examples": self._nearest}
        return forms[self.form](draft)

    def classify(self) -> Answers:
        answers = super().classify()
        if not self.rounds:
            self.tried[self.form] = answers
            self._set_slips_aside()
        return answers

    def _add_rival(self, name: Kept, make: Callable[[Draft], Guide]) -> None:
        self.tried[name] = self.try_out(make, name)
        self.rivals[name] = self.assess(make(self.drafts[0]), self.tried[name])

    def _disagreement(self, name: Kept, row: Labelled) -> tuple[str, ...] | None:
        answer = self.tried.get(name, {}).get(row)
        return answer.labels if answer and answer.labels != row.labels else None

    # The three ways to show the rows

    def _pasted(self, draft: Draft) -> Guide:
        def tokens(row: Labelled) -> int:
            return row.tokens + _DEMO_TOKENS * (len(row.shown) + len(row.labels) + 1)

        rows, demos = sorted(draft.learns_from, key=lambda row: row not in self.data.pinned), []
        room = self.preset.prompt_tokens or _usual(map(tokens, rows), _USUAL_EXAMPLES, _MOST_WRITERS_TOKENS)
        for row in rows:
            if tokens(row) <= room:
                demos.append(row)
                room -= tokens(row)
        return Guide(demos=demos)

    def _with_examples(self, draft: Draft) -> Guide:
        guide = Guide(draft.definitions, draft.advice)
        room = self._room()
        if limit := self.preset.prompt_tokens:
            room = limit - _FRAME_TOKENS - (self.size(guide) - self.size(Guide()))
        chosen = self._most_instructive(draft.learns_from, room)
        # A line of the instructions takes half the tokens of a demo, but cannot hold a picture.
        return replace(guide, demos=chosen) if any(row.has_media for row in chosen) else replace(guide, examples=chosen)

    def _nearest(self, draft: Draft) -> Guide:
        if (rows := tuple(draft.learns_from)) not in self.pools:
            near = (
                NearRow(inputs={n: as_text(v) for n, v in row.shown.items()}, answer=wording.render_answer(row.labels))
                for row in rows
            )
            self.pools[rows] = Nearest(count=self._nearest_count(), rows=tuple(near))
        return Guide(examples=[row for row in rows if row in self.data.pinned], nearest=self.pools[rows])

    def _room(self) -> int:
        """The tokens that a prompt's examples may take. Under a limit, the other half is the guide's."""
        usual = _usual((row.tokens for row in self.drafts[0].learns_from), _USUAL_EXAMPLES, _MOST_EXAMPLE_TOKENS)
        return self.preset.prompt_tokens // 2 if self.preset.prompt_tokens else usual

    def _nearest_count(self) -> int:
        """As many as fit, even if they are the longest rows."""
        longest = sorted((row.tokens for row in self.drafts[0].learns_from), reverse=True)[:_NEAREST]
        room = self._room() - _FRAME_TOKENS if self.preset.prompt_tokens else _MOST_EXAMPLE_TOKENS
        return sum(sum(longest[:count]) <= room for count in range(1, len(longest) + 1))

    def _most_instructive(self, rows: Sequence[Labelled], room: int) -> list[Labelled]:
        """As many rows as fit, in their order, which is random. The pinned ones are taken first.

        Then each pick is the row that teaches most: one that the model got wrong, has a label with few examples so far,
        and is worded unlike the rows with the same labels that are already chosen.
        """
        if sum(row.tokens for row in rows) <= room:
            return list(rows)
        simpler: tuple[Kept, ...] = ("zero-shot", "pasted labels")
        mistakes = {row: sum(self._disagreement(name, row) is not None for name in simpler) for row in rows}
        rows = [row for place, row in enumerate(rows) if place < _POOL or row in self.data.pinned or mistakes[row]]
        terms = {row: set(words(row.question)) for row in rows}
        novelty = dict.fromkeys(rows, 1.0)
        examples: Counter[str] = Counter()

        def worth(row: Labelled) -> tuple[bool, float]:
            need = max(1 / (1 + examples[name]) for name in row.labels or ("",))
            return row in self.data.pinned, (1 + mistakes[row]) * need * novelty[row]

        chosen: set[Labelled] = set()
        while left := [row for row in rows if row not in chosen and row.tokens <= room]:
            pick = max(left, key=worth)
            chosen.add(pick)
            room -= pick.tokens
            examples.update(pick.labels or ("",))
            for row in left:
                if row.labels == pick.labels:
                    shared = len(terms[row] & terms[pick]) / (len(terms[row] | terms[pick]) + 1)
                    novelty[row] = min(novelty[row], 1 - shared)
        return [row for row in rows if row in chosen]

    # Writing the guide

    def _write(self) -> None:
        """One call a draft. If it fails, the examples stand alone; the user's guide falls back on a stand-in's."""
        calls, numbered = zip(*(self._writing(draft.learns_from) for draft in self.drafts), strict=True)
        replies = self.calls.ask(calls, "writing the guide")
        reasons = {slip["row"]: slip["reason"] for slip in replies[0].outputs.get("slips", [])}
        self.slips = {row: reasons[number] for number, row in enumerate(numbered[0], 1) if number in reasons}
        replies[0] = next((reply for reply in replies if not reply.error), replies[0])
        for draft, reply in zip(self.drafts, replies, strict=True):
            draft.advice = reply.outputs.get("advice", "")
            for name, own in draft.definitions.items():
                text = f"{own.text}\n{reply.outputs.get('rules', {}).get(name, '')}".strip()
                draft.revisions[name] = Revision(
                    outcome="failed" if reply.error else "written",
                    definition=Definition(text=text, examples=own.examples),
                    error=reply.error,
                )

    def _writing(self, rows: Sequence[Labelled]) -> tuple[Call, list[Labelled]]:
        """The call that writes a guide from these rows, and the rows in the order that numbers them."""
        output, own = self.target.output, self.target.definitions
        room = _usual((row.tokens for row in rows), _WRITERS_ROWS, _MOST_WRITERS_TOKENS)
        shown = sorted(self._most_instructive(rows, room), key=lambda row: row.labels)
        lines = [
            wording.render_row(f"{number}. {row.as_line}", row.correction, self._disagreement("zero-shot", row))
            for number, row in enumerate(shown, 1)
        ]
        counts = Counter(name for row in rows for name in row.labels)
        most = min(_ADVICE_WORDS + _RULE_WORDS * len(own), _MOST_WORDS)
        inputs = {
            "task": self.target.describe({name: Definition(text=each.text) for name, each in own.items()}),
            "label_counts": wording.render_counts({name: counts[name] for name in own}, len(rows), output.shape),
            "rows": "\n".join(lines),
            "most_words": min(most, self._room() // _TOKENS_PER_WORD) if self.preset.prompt_tokens else most,
        }
        return self.writing(GuideWriter(output.names), inputs), shown

    def _set_slips_aside(self) -> None:
        """The writer's word is not enough: a convention is learnt from the other rows, and a slip is not."""
        for row in filter(self.slips.__contains__, self.data.training):
            suggested, unlearnt = self._disagreement(self.form, row), self._disagreement("pasted labels", row)
            if suggested is not None and unlearnt is not None and row not in self.data.keep_right:
                self.drafts[0].learns_from.remove(row)
                suspect = SuspectLabel(
                    place=row.place, text=row.question, labels=row.labels, suggested=suggested, reason=self.slips[row]
                )
                self.suspect_labels.append(suspect)


def _usual(tokens: Iterable[int], count: int, most: int) -> int:
    """The room for `count` rows of the usual size, up to `most`."""
    return min(round(count * fmean(tokens)), most)
