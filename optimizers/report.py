"""A compile's history as one self-contained HTML page."""

from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from wellposed.files import StrPath, write_text
from wellposed.optimizers.history import KEPT, Candidate, CompileHistory
from wellposed.signatures.classifier import render_definition
from wellposed.text import diff, language


def write_report(history: CompileHistory, path: StrPath, *, like: Iterable[StrPath] = ()) -> None:
    """The prompt that was kept and why, its scores with the worst first, and each round's changes and their causes.

    The file is no more widely readable than those in `like`, whose rows it quotes.
    """
    source = (files("wellposed.optimizers") / "report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    kept = history.winner
    page = template.render(
        history=history,
        kept=kept,
        keeps_guide=history.kept == "guide" or (isinstance(kept, Candidate) and kept.round is not None),
        described=KEPT,
        columns=sorted(history.columns, key=lambda name: (not kept.rows(name), kept.f1(name))),
        names=list(history.best.revisions),
        diff=diff,
        language=language,
        render_definition=render_definition,
    )
    write_text(path, page, like=like)
