"""The steps of the `auto` preset, which scores and revises a prompt only on rows that it has not seen.

A prompt cannot be scored on rows that it quotes, and makes no mistakes on them. So the rows are dealt into folds. For
each fold a stand-in is made from the other rows, in the same way as the prompt that the user gets, and is run on that
fold. The stand-ins' answers together are the prompt's score. Each draft then reflects on the mistakes among its own
rows, which other stand-ins made, and so never reads a row that scores it.

For labels, a guide is first written from all the rows, and must beat the simpler prompts. A solver starts as it is.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from statistics import fmean

from wellposed.definitions import Definition
from wellposed.errors import InputError
from wellposed.lm import estimate, is_embedded
from wellposed.lm.nearest import Nearest, NearRow, as_text
from wellposed.optimizers.history import Candidate, Kept, Revision, StopReason, SuspectLabel
from wellposed.optimizers.model_calls import Call, Jobs
from wellposed.optimizers.paper import Contender, Draft, Lesson, Steps, Verdicts
from wellposed.optimizers.target import Answers, Guide
from wellposed.optimizers.training import Labelled
from wellposed.programs.reflectors import GuideWriter
from wellposed.signatures import guide as wording
from wellposed.signatures.reflectors import render_cautions

_CALLS_A_ROW, _FEWEST_ROWS = 3.5, 60  # what all later rounds may cost together, for each scored row
_RIGHT_VERDICTS_SHOWN = 6
_MOST_MISTAKES_SHOWN = 10
_EXAMPLES, _WORKED_EXAMPLES = 1, 3  # that a reflector may add to a label, or to a solver's kind of mistake
_REVISED_WORDS = 45  # that a reflector may add to a type's own definition
_USUAL_EXAMPLES, _MOST_EXAMPLE_TOKENS = 100, 16_000  # what a prompt should hold
_WRITERS_ROWS, _MOST_WRITERS_TOKENS = 400, 32_000
_NEAREST = 12
_DEMO_TOKENS = 8  # what the chat format adds to each field of a demo
_FRAME_TOKENS = 80  # a guide's headings, or the field for nearest examples
_ADVICE_WORDS, _RULE_WORDS, _MOST_WORDS = 150, 30, 3_000
_TOKENS_PER_WORD = 2

Form = Callable[[Draft], Guide]
"""Makes one kind of prompt from a draft."""


class AutoSteps(Steps):
    @property
    def can_reflect(self) -> bool:
        """The embedded model is not asked to write, except for a solver, which has no other prompt to try."""
        return self.target.is_solver or self.reflection_lm is not None or not is_embedded(self.target.lm)

    def draft(self) -> None:
        """Deal the folds, try the simpler prompts, and write each draft's guide."""
        rows = random.Random(0).sample(self.data.training, len(self.data.training))  # seeded, so that it can resume
        if len(rows) < 2:
            raise InputError("one row is too few: auto scores a prompt on other rows than it learnt from")
        for held in [[], *_deal(rows, self.preset.folds, self.preset.max_scored)]:
            out, questions = set(held), {row.question for row in held}
            supplied = {
                name: Revision(outcome="supplied", definition=own.without(questions))
                for name, own in self.target.definitions.items()
            }
            self.drafts.append(Draft([r for r in rows if r.reaches_predictor and r not in out], held, supplied))
        self.calls_left = int(_CALLS_A_ROW * max(min(len(rows), self.preset.max_scored), _FEWEST_ROWS))

        self.pools: dict[tuple[Labelled, ...], Nearest] = {}  # so that each set of rows is indexed once
        self.slips: dict[Labelled, str] = {}  # the rows that the guide's writer takes for slips, with its reasons
        self.forms: dict[Kept, Form] = {"guide": super().guide} if self.target.is_solver else self._forms()
        *simpler, self.form = self.forms  # the rounds refine the last, and the others are its rivals
        for name in simpler:
            self.rivals[name] = self.assess(self.forms[name](self.drafts[0]), self._try_out(name))
        if self.can_reflect and not self.target.is_solver:
            self._write()

    def guide(self, draft: Draft) -> Guide:
        return self.forms[self.form](draft)

    def classify(self) -> Answers:
        answers = self._try_out(self.form)
        if not self.rounds:
            self._set_slips_aside(answers)
        return answers

    def _try_out(self, name: Kept) -> Answers:
        """The answers of one kind of prompt, made for each stand-in and run on the rows that it holds out."""
        jobs: Jobs = {}
        for draft in self.drafts[1:]:
            jobs |= self.jobs(self.forms[name](draft), draft.scored_on, hidden=draft.scored_on)
        return self.run(jobs, f"trying {name}")

    def open_types(self, answers: Answers) -> list[str]:
        """Those with mistakes that ROUGE has not frozen, the one with most mistakes first."""
        whole = self.drafts[0]
        counts = {name: len(self._verdicts(whole, name, answers).mistakes) for name in whole.revisions}
        names = [name for name, count in counts.items() if count and not whole.revisions[name].converged]
        return sorted(names, key=lambda name: -counts[name])

    def reason_to_stop(self) -> StopReason | None:
        if not self.can_reflect:
            return "no_reflector"
        if len(self.drafts) < 3:  # a lone stand-in has no other's mistakes to learn from
            return "one_fold"
        return None if self._types_affordable() > 0 else "cost"

    def lessons(self, names: Sequence[str], answers: Answers) -> list[Lesson]:
        names, lessons = names[: self._types_affordable()], []
        for draft in self.drafts:
            for name in names:
                if (verdicts := self._verdicts(draft, name, answers)).mistakes:
                    lessons.append(self._lesson(draft, name, verdicts, answers))
            for name, last in draft.revisions.items():
                frozen = last.converged
                draft.revisions[name] = Revision(
                    outcome="frozen" if frozen else "unchanged", definition=last.definition, converged=frozen
                )
        self.calls_left -= 2 * len(lessons) + len(answers)
        return lessons

    def _types_affordable(self) -> int:
        """How many types the next round can reflect on, at two calls a draft, and still be scored."""
        scored = sum(len(draft.scored_on) for draft in self.drafts)
        return (self.calls_left - scored) // (2 * len(self.drafts))

    def _verdicts(self, draft: Draft, name: str, answers: Answers) -> Verdicts:
        return Verdicts.of(name, {row: answers[row] for row in draft.learns_from if row in answers})

    def _lesson(self, draft: Draft, name: str, verdicts: Verdicts, answers: Answers) -> Lesson:
        """The reflectors read the type beside those that it was confused with, and a few of its right verdicts."""
        wrong = [{*row.labels} ^ {*(answers[row].labels or ())} for row in draft.learns_from if row in answers]
        confused = {name}.union(*(labels for labels in wrong if name in labels))
        shown = {other: each for other, each in draft.definitions.items() if other in confused}
        mistaken = (cases[:_MOST_MISTAKES_SHOWN] for cases in (verdicts.missed, verdicts.false_alarms))
        right = (cases[:_RIGHT_VERDICTS_SHOWN] for cases in (verdicts.caught, verdicts.passed))
        own = self.target.definitions[name]
        most = len(own.examples) + (
            self.preset.max_examples or (_WORKED_EXAMPLES if self.target.is_solver else _EXAMPLES)
        )
        notes = render_cautions(_REVISED_WORDS + len(own.text.split()), most, keep_opening=bool(own.text))
        return Lesson(draft, name, Verdicts(*mistaken, *right), shown, notes, most, opening=own.text)

    def size(self, guide: Guide) -> int:
        """The prompt's tokens for a usual row."""
        prompts = self.target.prompts(guide, [row.shown for row in self.drafts[0].learns_from[:20]])
        return sum(estimate(self.target.lm, prompt, 0).prompt_tokens for prompt in prompts) // len(prompts)

    def choose(self) -> tuple[Kept, Contender, list[Candidate]]:
        """The shortest prompt that is within noise of the best, among the rounds and their rivals."""
        sizes = {each: self.size(each.guide) for each in [*self.contenders, *self.rivals.values()]}
        most = min(sizes.values()) + (self.preset.prompt_tokens or max(sizes.values()))
        winner = _shortest_of_the_best({each: size for each, size in sizes.items() if size <= most})
        best = winner if winner in self.contenders else _shortest_of_the_best({c: sizes[c] for c in self.contenders})
        field = (self.rivals or {"zero-shot": self.contenders[0]}) | {self.form: best}
        number = self.contenders.index(best)
        candidates = [
            Candidate(
                name=name, prompt_tokens=sizes[each], round=number if each is best else None, **dict(each.performance)
            )
            for name, each in field.items()
        ]
        return next(name for name in field if field[name] is winner), winner, candidates

    # The ways to show the rows

    def _forms(self) -> dict[Kept, Form]:
        forms: dict[Kept, Form] = {"zero-shot": lambda _: Guide(), "pasted labels": self._pasted}
        rows = self.drafts[0].learns_from
        too_many = sum(row.tokens for row in rows) > self._room()
        if too_many and not (self.target.is_agent or any(row.has_media for row in rows)) and self._nearest_count():
            forms["nearest examples"] = self._nearest
            if self.can_reflect:
                forms["guide with nearest examples"] = self._with_nearest
        elif self.can_reflect:
            forms["guide"] = self._with_examples
        return forms

    def _pasted(self, draft: Draft) -> Guide:
        def tokens(row: Labelled) -> int:
            return row.tokens + _DEMO_TOKENS * (len(row.shown) + len(row.labels) + 1)

        rows = sorted(draft.learns_from, key=lambda row: row not in self.data.pinned)
        room = self.preset.prompt_tokens or _usual(map(tokens, rows), _USUAL_EXAMPLES, _MOST_WRITERS_TOKENS)
        return Guide(demos=list(_fitting(rows, room, tokens)))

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

    def _with_nearest(self, draft: Draft) -> Guide:
        return replace(self._nearest(draft), definitions=draft.definitions, advice=draft.advice)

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
        """As many rows as fit, in their order: the pinned ones, then each label's in turn, mistakes first."""
        simpler = self.rivals["zero-shot"].answers, self.rivals["pasted labels"].answers
        turns: defaultdict[tuple[str, ...], Iterator[int]] = defaultdict(count)
        wanted = sorted(rows, key=lambda row: -sum(_disagreement(answers, row) is not None for answers in simpler))
        wanted.sort(key=lambda row: (row not in self.data.pinned, next(turns[row.labels])))
        return list(filter(set(_fitting(wanted, room, lambda row: row.tokens)).__contains__, rows))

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
        unaided = self.rivals["zero-shot"].answers
        lines = [
            wording.render_row(f"{number}. {row.as_line}", row.correction, _disagreement(unaided, row))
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

    def _set_slips_aside(self, answers: Answers) -> None:
        """The writer's word is not enough: a convention is learnt from the other rows, and a slip is not."""
        for row in filter(self.slips.__contains__, self.data.training):
            suggested, unlearnt = _disagreement(answers, row), _disagreement(self.rivals["pasted labels"].answers, row)
            if suggested is not None and unlearnt is not None and row not in self.data.keep_right:
                self.drafts[0].learns_from.remove(row)
                suspect = SuspectLabel(
                    place=row.place, text=row.question, labels=row.labels, suggested=suggested, reason=self.slips[row]
                )
                self.doubts.append(suspect)


def _disagreement(answers: Answers, row: Labelled) -> tuple[str, ...] | None:
    """The labels that the model gave this row, if they are not the row's own."""
    answer = answers.get(row)
    return answer.labels if answer and answer.labels != row.labels else None


def _fitting(rows: Iterable[Labelled], room: int, tokens: Callable[[Labelled], int]) -> Iterator[Labelled]:
    """Each row that fits into what is left of the room."""
    for row in rows:
        if tokens(row) <= room:
            room -= tokens(row)
            yield row


def _usual(tokens: Iterable[int], count: int, most: int) -> int:
    """The room for `count` rows of the usual size, up to `most`."""
    return min(round(count * fmean(tokens)), most)


def _deal(rows: Sequence[Labelled], folds: int, most: int) -> list[list[Labelled]]:
    """The rows that each fold holds out, with every label spread over the folds. `rows` are in a random order."""
    scored = rows[: min(most, len(rows) if folds > 1 else len(rows) // 3 or 1)]
    counts = Counter(name for row in scored for name in row.labels)
    by_label = sorted(scored, key=lambda row: min(((counts[name], name) for name in row.labels), default=(0, "")))
    return [held for start in range(folds) if (held := by_label[start::folds])]


def _shortest_of_the_best(tokens: Mapping[Contender, int]) -> Contender:
    """The shortest prompt that the best one does not clearly beat."""
    best = max(tokens, key=lambda each: each.performance.rank)
    as_good = [each for each in tokens if not _clearly_beats(best, each)]
    return min(as_good, key=lambda each: (tokens[each], each != best))


def _clearly_beats(best: Contender, other: Contender) -> bool:
    """Whether the lead, row against row, is more than one standard error. A lead of one row never is."""
    ahead, behind = best.performance.rank, other.performance.rank
    if ahead[:-1] != behind[:-1] or not (best.marks and other.marks):
        return ahead > behind
    leads = [mine - theirs for mine, theirs in zip(best.marks, other.marks, strict=True)]
    return ahead > behind and sum(leads) > math.hypot(*leads)
