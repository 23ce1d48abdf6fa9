"""From what a program returned to the record that is kept."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import dspy
import sympy

from wellposed.errors import InputError, ModelError, ReplyError
from wellposed.evaluation.prediction_file import Origin, Query, Record, cell
from wellposed.taxonomy import Taxonomy

_MOST_BITS = 4000  # Python refuses to write much longer numbers


def record_of(query: Query, prediction: dspy.Prediction, origin: Origin, taxonomy: Taxonomy | None) -> Record:
    """Raises ModelError if the prediction is a failure, and InputError if the program cannot be scored at all."""
    wanted = "value" if origin.task == "solve" else origin.label or "error_types"
    if wanted not in prediction and cell(prediction, wanted) is None:
        raise InputError(f"the program must return `{wanted}`, and returned {', '.join(prediction.keys())}")
    work = {name: text for name, text in prediction.items() if isinstance(text, str) and text and name != "answer"}
    if origin.task == "solve":
        return Record(**dict(query), work=work, **_answer(prediction))
    labels = _labels(cell(prediction, wanted), origin, taxonomy)
    risk = None if origin.label else prediction.get("risk")
    if not (isinstance(risk, int | float) and 0 <= risk <= 1):  # a user's module may mean something else by the name
        risk = None
    return Record(**dict(query), work=work, error_types=tuple(labels), risk=risk)


def _answer(prediction: dspy.Prediction) -> dict[str, Any]:
    if getattr(solution := prediction.get("solution"), "interrupted", False):
        raise ModelError(solution.explanation)
    answer = None if prediction.get("answer") is None else str(prediction.answer)
    if not isinstance(prediction.value, tuple):
        return {"answer": answer, "value": _exact(prediction.value)}
    values = tuple(map(_exact, prediction.value))
    return {"answer": answer, "values": () if None in values else values}


def _exact(value: object) -> Fraction | None:
    """The value exactly, or to 30 digits if it is irrational. None unless it is a real number of sane size."""
    if isinstance(value, sympy.Basic) and not value.is_Rational:
        value = value.evalf(30)
    try:
        number = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        return None
    return number if max(abs(number.numerator), number.denominator).bit_length() <= _MOST_BITS else None


def _labels(labels: Any, origin: Origin, taxonomy: Taxonomy | None) -> Iterable[str]:
    if labels is None and origin.shape != "optional":
        raise ReplyError("the program gave no verdict")
    try:
        if field := origin.label_field:
            return field.read(labels)
        assert taxonomy is not None
        return taxonomy.normalise(labels)
    except InputError as error:
        raise ReplyError(f"the program gave an {error}") from None
