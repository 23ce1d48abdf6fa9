"""Which of a user's columns holds the question, the id, the labels, the correction and the answer."""

import re
import unicodedata
from collections.abc import Sequence

from wellposed.errors import InputError

# Names are folded (see `fold`), and the earlier of two wins.
_QUESTION_NAMES = """question problem questions problems questiontext problemtext problemstatement originaltext
    wordproblem wordproblems mathproblem stem squestion
    题目 題目 问题 問題 题干 題幹 试题 試題 应用题 應用題 题目内容 題目內容"""
_QUESTION = _QUESTION_NAMES.split()
_VAGUE = ["text", "prompt", "input", "query", "instruction", "content", "文本", "内容", "內容"]
_OTHERS = {
    "id": "id questionid problemid qid uid 编号 編號 题号 題號 序号 序號 no #",
    "error_types": "errortypes errortype errors labels label 错误类型 錯誤類型 标签 標籤",
    "correction": "correction corrections corrected correctedquestion correctedproblem 修正 更正 订正 訂正",
    "answer": "answer finalanswer answerkey correctanswer answers ans 答案 参考答案 參考答案 标准答案 標準答案",
}
_ROLES = {name: role for role, names in _OTHERS.items() for name in names.split()}
_ROLES |= dict.fromkeys(_QUESTION + _VAGUE, "question")


def fold(name: str) -> str:
    """A column's name without case, width, spacing and punctuation."""
    return re.sub(r"[\s_\-.:*()\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def role_of(name: str, column: str | None) -> str | None:
    """The field of a problem that a column of this name would fill. `column` is the user's choice of question."""
    if column is not None and fold(name) == fold(column):
        return "question"
    role = _ROLES.get(fold(name))
    return None if role == "question" and column is not None else role


def is_vague(name: str) -> bool:
    """Whether a name, such as `text`, could as well be a value in a row."""
    return fold(name) in _VAGUE


def assign_roles(columns: Sequence[str], column: str | None, source: str) -> dict[str, str]:
    """Map each field of a problem to the column that holds it."""
    roles = {"question": _question_column(columns, column, source)}
    for role, names in _OTHERS.items():
        found = [name for alias in names.split() for name in columns if fold(name) == alias]
        if found := [name for name in found if name != roles["question"]]:
            roles[role] = found[0]
    return roles


def _question_column(columns: Sequence[str], column: str | None, source: str) -> str:
    if column is not None and column in columns:
        return column
    if column is None and "body" in (folded := {fold(name) for name in columns}) and "question" in folded:
        raise InputError(
            f"{source}: each problem seems split between the columns body and question; "
            "join them, or choose one with --column"
        )
    for names in [[fold(column)]] if column is not None else [["question"], _QUESTION, _VAGUE]:
        found = [name for name in columns if fold(name) in names]
        if len(found) > 1:
            raise InputError(f"{source}: the question could be in {_listed(found)}; choose one with --column")
        if found:
            return found[0]
    if column is None and len(columns) == 1:
        return columns[0]
    raise no_question_column(source, columns, column)


def no_question_column(source: str, columns: Sequence[str], column: str | None) -> InputError:
    if column is not None:
        return InputError(f"{source}: no column is named {column!r}; found {_listed(columns)}")
    return InputError(
        f"{source}: no question column among {_listed(columns)}; head one 'question', or name it with --column"
    )


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) <= 40 else name[:39] + "…") for name in names[:12]]
    return ", ".join(shown) + (", …" if len(names) > 12 else "")
