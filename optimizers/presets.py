"""A preset chooses the steps of PRO's loop: how it drafts, which rows score it, and what it must beat."""

from pydantic import NonNegativeInt, PositiveInt

from wellposed.values import Value


class Preset(Value):
    """With every field at its default, the steps are the paper's."""

    contrast: bool = False
    """Infer each first definition from every labelled text, so that a rare type is seen beside its near misses."""

    hold_out: bool = False
    """Leave an example out of the prompt that scores it. The demonstration set can then be scored too."""

    undo: bool = False
    """Take back a revision that lowered its type's F1, and let no type freeze while its verdicts still move."""

    max_examples: int | None = None
    """The most examples that one type may show. Unlike the fields above, it also holds with `folds`."""

    folds: NonNegativeInt = 0
    """Above 0, draft and score as `auto` does, with this many folds. 1 holds out a third, and runs only round 0."""

    prompt_tokens: PositiveInt | None = None
    """With `folds`, the most that a guide and its examples may add to the prompt. By default, about 100 rows."""

    max_scored: PositiveInt = 200
    """With `folds`, the most rows that each candidate is scored on. All rows are learnt from."""


PRESETS = {"paper": Preset(), "improved": Preset(contrast=True), "auto": Preset(folds=3)}
