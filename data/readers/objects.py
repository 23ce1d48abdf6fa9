"""Reading lists, iterators, DataFrames and Hugging Face datasets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO

from wellposed.data.readers.cells import as_json, class_names, with_class_names
from wellposed.data.readers.columns import unique_names
from wellposed.data.readers.contents import Contents, Placed, Plan, Replay, changed, keyed_contents
from wellposed.data.readers.json_files import to_json, unwrap
from wellposed.errors import InputError


def read_object(source: Any, column: str | None) -> Contents:
    """An object has no file format of its own, so a copy of it is JSON Lines."""
    name, items = _items(source, column)

    def copy(out: BinaryIO, plan: Plan) -> None:
        kept = plan.apply(((place, as_json(cells)) for place, cells in contents.records()), changed)
        out.writelines(f"{to_json(cells)}\n".encode() for _, cells in kept)

    def check(drops_rows: bool) -> None:
        for title in (title for _, cells in contents.records() for title, cell in cells.items() if _is_binary(cell)):
            raise InputError(f"{name}: JSON Lines cannot keep the pictures or bytes in {title!r}; pass a Parquet file")

    contents = keyed_contents(name, items, column, keeps_empty=True, copy=copy, check=check, suffixes=[".jsonl"])
    return contents


def _items(source: Any, column: str | None) -> tuple[str, Callable[[], Placed[Any]]]:
    """A name for messages, and the problems."""
    if hasattr(source, "itertuples"):  # pandas
        if any(source.index.names):  # a named index is one of the user's columns
            source = source.reset_index(drop=set(source.index.names) <= set(source.columns))
        names = unique_names(list(map(str, source.columns)), column, "DataFrame")
        rows = partial(source.itertuples, name=None)
        return "DataFrame", lambda: ((f"index {at}", dict(zip(names, cells, strict=True))) for at, *cells in rows())
    if hasattr(source, "iter_rows"):  # Polars
        return "DataFrame", lambda: _numbered(source.iter_rows(named=True))
    if isinstance(source, Mapping):
        if any(hasattr(split, "features") for split in source.values()):
            raise InputError(f"the dataset has the splits {', '.join(map(repr, source))}; pass one of them")
        items = wrapper.items if (wrapper := unwrap(source, column, "problems")) else {"index 0": source}
        return "problems", items.items
    if hasattr(source, "with_inputs"):  # iterating over one dspy.Example would give its keys
        source = [source]
    if isinstance(source, bytes) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(f"cannot read problems from {type(source).__name__}; pass a path, a list or a DataFrame")
    if hasattr(source, "features"):
        classes = class_names(source.features.to_dict() if source.features else {})
        return "dataset", Replay(_numbered(with_class_names(row, classes) for row in source.with_format(None)))
    return "problems", partial(_numbered, source) if isinstance(source, Sequence) else Replay(_numbered(source))


def _is_binary(cell: Any) -> bool:
    if isinstance(cell, list | dict):
        return any(map(_is_binary, cell.values() if isinstance(cell, dict) else cell))
    return isinstance(cell, bytes) or hasattr(cell, "getpalette")


def _numbered(items: Iterable[Any]) -> Placed[Any]:
    return ((f"index {index}", item) for index, item in enumerate(items))
