"""Loading a built-in taxonomy or a user's own."""

import json
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from wellposed.data.readers.json_files import without_repeats
from wellposed.data.readers.limits import TOO_DEEP
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.taxonomy import Taxonomy
from wellposed.values import describe_invalid

TAXONOMIES = ("matherror", "umwp", "mathclean", "soundness")
FORMAT_VERSION = 1


class _TextLoader(yaml.BaseLoader):
    """Reads every scalar as text, so that `No`, `On` and `1.10` are labels, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        super().construct_mapping(node, deep)  # checks that the keys can be hashed
        return without_repeats(self.construct_pairs(node, deep))


def load_taxonomy(name_or_path: StrPath | Taxonomy) -> Taxonomy:
    """A built-in taxonomy by name, or the one in a JSON or YAML file.

    The file holds the fields of a `Taxonomy`, or only its types: a list of labels, or a mapping of label to definition.
    """
    if isinstance(name_or_path, Taxonomy):
        return name_or_path
    path = Path(name_or_path).expanduser()
    if isinstance(name_or_path, str) and name_or_path.lower() in TAXONOMIES:
        path = Path(__file__).parent / "taxonomies" / f"{name_or_path.lower()}.json"
    try:
        text = "".join(line for _, line in TextFile(path, path.name).lines())
    except OSError as error:
        raise InputError(
            f"cannot read the taxonomy {str(name_or_path)!r}: {error.strerror}; "
            f"give {', '.join(TAXONOMIES)}, or a JSON or YAML file"
        ) from error
    try:
        is_json = path.suffix.lower() == ".json"
        content = json.loads(text, object_pairs_hook=without_repeats) if is_json else yaml.load(text, _TextLoader)
        return Taxonomy.model_validate(_full_form(content, path.stem))
    except RecursionError:
        raise InputError(f"{path.name}: {TOO_DEEP}") from None
    except ValidationError as error:
        raise InputError(f"{path.name}: {describe_invalid(error)}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path.name}, line {line}: not valid YAML: {error.problem}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path.name}: {str(error).splitlines()[0]}") from None


def _full_form(content: Any, name: str) -> dict[str, Any]:
    fields = dict(content) if isinstance(content, dict) else {"types": content}
    version = str(fields.pop("format_version", FORMAT_VERSION))
    if version != str(FORMAT_VERSION):
        raise ValueError(f"format_version is {version}, and this release reads {FORMAT_VERSION}; upgrade wellposed")
    key = next((key for key in ("types", "labels", "error_types") if isinstance(fields.get(key), list | dict)), None)
    if key is None and isinstance(content, dict):
        # A full form whose `types` is misspelt or empty must not pass for labels called "name" and "subject".
        if odd := [one for one in fields if one in ("name", "subject", "types") or isinstance(fields[one], list)]:
            raise ValueError(f"{odd[0]!r} does not look like a label and its definition; list the labels under `types`")
        fields, key = {"types": fields}, "types"
    if key is None or not (types := fields.pop(key)):
        raise ValueError("expected a list of labels, a mapping of label to definition, or `types`")
    entries = [_entry(*pair) for pair in types.items()] if isinstance(types, dict) else list(map(_listed, types))
    return {"name": name, **fields, "types": entries}


def _listed(item: Any) -> Any:
    if isinstance(item, dict) and len(item) == 1 and "name" not in item:
        return _entry(*item.popitem())
    return item if isinstance(item, dict) else {"name": item}


def _entry(label: str, details: Any) -> dict[str, Any]:
    return {"name": label, **details} if isinstance(details, dict) else {"name": label, "definition": details or ""}
