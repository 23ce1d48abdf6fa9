"""Reading lists, iterators, DataFrames and Hugging Face datasets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wellposed.data.readers.cells import as_json
from wellposed.data.readers.contents import Contents, Plan, Record, changed, keyed_contents, replayable
from wellposed.data.readers.grids import unique_names
from wellposed.data.readers.json_files import to_json
from wellposed.data.readers.wrappers import unwrap
from wellposed.errors import InputError


def read_object(source: Any, column: str | None) -> Contents:
    """An object has no file format of its own, so a copy of it is JSON Lines."""
    contents = _read_object(source, column)

    def copy(target: Path, plan: Plan) -> None:
        with target.open("w", encoding="utf-8", newline="") as file:
            for place, cells in contents.records():
                if (changes := plan.get(place, {})) is not None:
                    file.write(to_json(changed(as_json(cells), changes)) + "\n")

    return replace(contents, keeps_empty=True, copy=copy, suffixes=(".jsonl",))


def _read_object(source: Any, column: str | None) -> Contents:
    if hasattr(source, "itertuples"):
        return _read_frame(source, column)
    if hasattr(source, "iter_rows"):  # Polars
        return keyed_contents("DataFrame", lambda: _numbered(source.iter_rows(named=True)), column)
    if isinstance(source, Mapping):
        if any(hasattr(split, "features") for split in source.values()):
            raise InputError(f"the dataset has the splits {', '.join(map(repr, source))}; pass one of them")
        items = wrapper.items if (wrapper := unwrap(source, column, "problems")) else {"index 0": source}
        return keyed_contents("problems", lambda: iter(items.items()), column)
    if hasattr(source, "with_inputs"):  # iterating over one dspy.Example would give its keys
        source = [source]
    if isinstance(source, bytes) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(f"cannot read problems from {type(source).__name__}; pass a path, a list or a DataFrame")
    if hasattr(source, "features"):
        return keyed_contents("dataset", replayable(_numbered(_with_class_names(source))), column)
    if isinstance(source, Sequence):
        return keyed_contents("problems", lambda: _numbered(source), column)
    return keyed_contents("problems", replayable(_numbered(source)), column)


def _numbered(items: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"index {index}", item) for index, item in enumerate(items))


def _read_frame(frame: Any, column: str | None) -> Contents:
    if any(frame.index.names):  # a named index is one of the user's columns
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    names = unique_names([str(name) for name in frame.columns], column, "DataFrame")

    def records() -> Iterator[Record]:
        for label, *cells in frame.itertuples(name=None):
            yield f"index {label}", dict(zip(names, cells, strict=True))

    return Contents("DataFrame", names, records)


def _with_class_names(dataset: Any) -> Iterator[dict[str, Any]]:
    """A Hugging Face dataset stores each ClassLabel as a number, and -1 for none."""
    features = {key: getattr(feature, "feature", feature) for key, feature in (dataset.features or {}).items()}
    classes = {key: feature.names for key, feature in features.items() if hasattr(feature, "int2str")}
    for row in dataset.with_format(None):
        yield row | {key: _class_name(row[key], names) for key, names in classes.items()}


def _class_name(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_class_name(item, names) for item in value]
    return None if value is None or value < 0 else names[value]
