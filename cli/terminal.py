"""Results as text for people. Whatever a user or a model wrote stays text: no markup, and no escape sequences."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from wellposed.audit import Applied, Estimate, Filtered, Result, Results, display
from wellposed.audit.writers import json_line
from wellposed.findings import Finding
from wellposed.text import printable

_STYLES = {
    "sound": "bold green",
    "flagged": "bold red",
    "unjudged": "bold yellow",
    "flawed": "red underline",
    "doubtful": "yellow underline",
    "removed": "red strike",
    "added": "green",
    "invented": "bold yellow",
}
_KEY_COUNTS = {"agrees": "confirmed", "disagrees": "in disagreement", "unchecked": "unchecked"}
_BRACKETS = {"removed": "[-{}-]", "added": "{{+{}+}}", "invented": "{{?{}?}}"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means "flagged"


class Terminal:
    """Results go to standard output, and all else to `notices`."""

    def __init__(self, *, as_json: bool = False) -> None:
        self.notices = _Console(stderr=True, soft_wrap=True)
        # On one screen, results must pass through the console that draws the progress bar to stay clear of it.
        self._one_screen = sys.stdout.isatty() and sys.stderr.isatty()
        self._out = self.notices if self._one_screen else _Console(soft_wrap=True)
        self._as_json = as_json

    def show(self, result: Result) -> None:
        if not self._as_json:
            self._out.print(Text("\n").join((_outputs if result.command == "run" else _lines)(result)), end="\n\n")
        elif self._one_screen:
            self._out.print(Text(json_line(result)))
        else:
            print(json_line(result), flush=True)

    def notify(self, message: str) -> None:
        self.notices.print(_text(message))

    def show_estimate(self, estimate: Estimate, command: str) -> None:
        if self._as_json:
            print(estimate.model_dump_json())
            return
        left = estimate.problems - estimate.resumed - estimate.refused
        counts = {"judged already": estimate.resumed, "needing no call": estimate.refused}
        parts = [f"{left:,} to judge", *(f"{count:,} {name}" for name, count in counts.items() if count)]
        noun = "row" if command == "run" else "problem"
        print(f"{estimate.problems:,} {noun}{'' if estimate.problems == 1 else 's'}: {', '.join(parts)}")
        if estimate.most == estimate.usage:
            print(f"Estimate: {estimate.usage}")
        else:
            print(f"Estimate: {estimate.usage}, if no problem is doubted\n   up to: {estimate.most}, if every one is")

    def show_applied(self, applied: Applied, output: Path | None) -> None:
        if self._as_json:
            print(applied.model_dump_json())
        counts = f"Problems rewritten: {applied.rewritten:,}. Keys corrected: {applied.rekeyed:,}."
        self.notify(f"{counts} Wrote {output}" if output else f"{counts} Nothing was written.")

    def show_summary(self, results: Results, outputs: Sequence[Path]) -> None:
        types = ", ".join(f"{name} {count:,}" for name, count in results.by_type.most_common())
        self.notify(f"{results} ({types})" if types else str(results))
        if results.command in ("check", "fix") and results.counts["flagged"] and not isinstance(results, Filtered):
            unsound, style = results.by_severity["unsound"], results.by_severity["style"]
            self.notify(f"Of the flagged: {unsound:,} unsound, {style:,} for style only")
        if keys := len(results) - results.by_key_status["absent"]:
            counts = (f"{results.by_key_status[status]:,} {word}" for status, word in _KEY_COUNTS.items())
            self.notify(f"Answer keys ({keys:,}): {', '.join(counts)}")
        if results.confirmed is not None:
            self.notify(f"Answers that two routes confirm: {results.confirmed:,} of {results.counts['sound']:,}")
        if results.worth_a_look:
            self.notify(f"Sound, but worth a look: {results.worth_a_look:,}")
        self.notify(f"{results.model}: {results.usage}")
        if written := [str(path) for path in outputs if path.expanduser() not in results.left_alone]:
            self.notify(f"Wrote {', '.join(written)}")
        if results.stopped:
            self.notify(f"{results.stopped[0].upper()}{results.stopped[1:]}.")
        elif outputs and results.failures:
            first = next(row for row in results if row.status == "unjudged")
            self.notify(f"First unjudged: #{first.id}, {first.reason}")
        if outputs and results.failures:
            self.notify(f"The same command tries the unjudged {results.noun}s again, and keeps the rest.")


def _text(text: object, style: str = "") -> Text:
    """Control characters are spelled out, and later lines indented so that none can pass for a row's heading."""
    spelled = printable(str(text)).encode(errors="backslashreplace").decode()  # a model may send half a character
    return Text(spelled.replace("\n", "\n    "), style)


def _marked(pieces: display.Pieces) -> Text:
    return Text().join(_text(_BRACKETS.get(mark, "{}").format(text), _STYLES.get(mark, "")) for mark, text in pieces)


def _outputs(result: Result) -> Iterator[Text]:
    """A row of `run`."""
    yield Text.assemble(_text(f"#{result.id}  ", "dim"), _text(result.question))
    shown = result.outputs | ({} if result.confidence is None else {"confidence": result.confidence})
    for name, value in shown.items():
        yield Text.assemble(_text(f"  {name}: "), _text(display.text_of(value), "bold"))
    if result.reason:
        yield _text(f"  unjudged: {result.reason}", "yellow")


def _lines(result: Result) -> Iterator[Text]:
    heading = [_text(f"#{result.id}", "dim"), _text(result.status, _STYLES[result.status])]
    by = " and ".join(result.key_checked_by)
    facts = [
        "style only" if result.severity == "style" else "",
        "" if result.risk is None else f"risk {result.risk:.2f}",
        {None: "", True: "confirmed", False: "not confirmed"}[result.confirmed],
        "" if result.key_status == "absent" else f"key {result.key_status}{by and f' (by {by})'}",
    ]
    heading += [_text(", ".join(result.error_types)), _text(" · ".join(filter(None, facts)), "dim")]
    yield Text("  ").join(filter(None, heading))
    for line in _details(result):
        yield Text("  ") + line


def _details(result: Result) -> Iterator[Text]:
    yield _marked(display.highlight_problem(result.question, result.findings, result.worth_a_look))
    for finding in result.findings:
        yield from _finding(finding, _text(finding.error_type, "red"))
    for finding in result.worth_a_look:
        yield from _finding(finding, _text(f"Worth a look ({finding.error_type})", "yellow"))
    for fix in result.fixes:
        diff = _marked(display.highlight_fix(result.question, fix)) if fix.question != result.question else "none"
        yield Text.assemble(("Fix", "green" if fix.verified else "yellow"), ": ", diff)
        yield _text(f"  {display.fix_notes(fix)}", "dim")
    yield from (_text(f"  {line}", "dim") for line in display.solver_lines(result))
    if result.reason:
        yield _text(result.reason, "yellow")
    if result.answer_with_unit is not None:
        yield Text.assemble("Answer: ", _text(display.readable(result.answer_with_unit, result.answer_unit), "bold"))
    yield from (_text(f"Note: {caveat}", "dim") for caveat in result.caveats)


def _finding(finding: Finding, label: Text) -> Iterator[Text]:
    said = " ".join(filter(None, [finding.quote and f"“{finding.quote}”", display.own_reason(finding)]))
    if said or finding.evidence:
        yield Text.assemble(label, _text(said and f": {said}"), (f" ({finding.severity})", "dim"))
    if evidence := finding.evidence:
        heading = f"Evidence{'' if evidence.reliable else ' (unreliable)'}: {display.evidence_summary(evidence)}"
        yield _text(f"  {heading.strip()}", "dim")
        for witness in evidence.witnesses:
            yield Text.assemble(_text(f"    {witness.label}: "), _text(witness.value, "bold"))
