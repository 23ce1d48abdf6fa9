import pytest

from wellposed import InputError
from wellposed.data import TAXONOMIES, load_taxonomy

VERSION_1 = """{"format_version": 1, "name": "house", "subject": "riddle", "types": [
    {"name": "Gap", "title": "A gap", "definition": "A fact is left out.", "aliases": ["缺"], "evidence": ["conflict"]}
]}"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, name="mine.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return load_taxonomy(tmp_path / name)

    return load_text


@pytest.mark.parametrize("name", TAXONOMIES)
def test_a_built_in_taxonomy_defines_every_type(name):
    taxonomy = load_taxonomy(name.upper())
    assert taxonomy.name == name and all(kind.definition for kind in taxonomy.types)
    assert any(kind.evidence for kind in taxonomy.types)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_opens(load, encoding):
    taxonomy = load(VERSION_1, "mine.json", encoding)
    assert (taxonomy.name, taxonomy.subject) == ("house", "riddle")
    assert taxonomy.normalise("缺") == taxonomy.supported_by("conflict") == ["Gap"]


@pytest.mark.parametrize(
    "text",
    [
        "No: Denies.\n1.10: Dated.",
        "- No: Denies.\n- 1.10: Dated.",
        "labels:\n  No: {definition: Denies.}\n  1.10: Dated.",
        "types:\n- {name: No, definition: Denies.}\n- {name: 1.10, definition: Dated.}",
    ],
)
def test_short_forms_and_labels_that_yaml_would_take_for_other_types(load, text):
    taxonomy = load(text)
    assert taxonomy.name == "mine"
    assert [(kind.name, kind.definition) for kind in taxonomy.types] == [("No", "Denies."), ("1.10", "Dated.")]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "a.yaml", "expected a list of labels"),
        ("Just words.", "a.yaml", "expected a list of labels"),
        ("A: x\nA: y", "a.yaml", "'A' occurs twice"),
        ("[Late, late]", "a.yaml", "names both"),
        ("[None]", "a.yaml", "cannot name a type"),
        ("name: x\ntyeps: [A]", "a.yaml", "list the labels under `types`"),
        ("A: x\n\tB: y", "a.yaml", "line 2: not valid YAML"),
        ('["A",\n', "a.json", "line 2: not valid JSON"),
        ('{"format_version": 2, "types": ["A"]}', "a.json", "upgrade wellposed"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(load, text, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load(text, name)


def test_an_unknown_name_lists_the_built_in_ones():
    with pytest.raises(InputError, match="give matherror, umwp, mathclean"):
        load_taxonomy("matherorr")
