"""Promises of the project as a whole: its README, its wheel, its layers and its start-up."""

import inspect
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module, metadata
from pathlib import Path

import dspy
import pytest
from scripted import xml

import wellposed
from wellposed.errors import import_extra
from wellposed.hints import EXAMPLE_MODEL
from wellposed.lm.internals import read_model_table

ROOT = Path(__file__).parents[1]
BASE = ["core", "solver", "signatures", "data", "lm"]
FOLDERS = [*BASE, "runs", "programs", "evaluation", "optimizers", "audit", "experiments", "cli"]


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True, **options).stdout


def test_the_readme_example_runs(server, tmp_path, monkeypatch):
    fields = {
        "analysis": "So.",
        "definition": "A rule.",
        "examples": [{"number": 1, "note": ""}],
        "error_types": ["Unit"],
        "asked": "How long",
        "formalization": "The rest [[var r: amount]] [[eq r = 12 - 3]] [[answer r]]",
        "verdicts": [{"claim": 1, "reason": "No unit is named.", "holds": True, "quote": "How long"}],
    }
    server.reply = lambda messages: xml(**{k: v for k, v in fields.items() if f"<{k}>" in messages[0]["content"]})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]

    labels, findings, explanation = python(example, cwd=tmp_path).splitlines()
    assert labels == "['Unit']"
    assert "No unit is named." in findings
    assert "9" in explanation


def test_help_does_not_import_dspy():
    script = """
import contextlib, sys
from wellposed.cli import main
for command in ([], ["check"], ["solve"], ["fix"], ["compile"], ["eval"]):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
print("loaded:", {"dspy", "sympy", "numpy"} & sys.modules.keys())
"""
    output = python(script)
    assert output.count("usage: wellposed") == 6
    assert output.endswith("loaded: set()\n")


def test_importing_the_package_is_enough_to_reach_its_folders():
    assert python("import wellposed; print(wellposed.solver.solve('[[answer 1 + 1]]').status)") == "solved\n"


def test_importing_changes_no_dspy_setting():
    imports = ", ".join(f"wellposed.{folder}" for folder in FOLDERS[1:])
    script = (
        f"import dspy; before = dict(dspy.settings.config); import {imports}; print(dspy.settings.config == before)"
    )
    assert python(script) == "True\n"


@pytest.fixture
def package(tmp_path):
    """A copy of the source, laid out as it is installed, for a test to break."""
    only_python = shutil.ignore_patterns("__pycache__", "*.json*", "*.csv")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / "wellposed" / folder.removeprefix("core"), ignore=only_python)
    return tmp_path / "wellposed"


def lint_imports(package):
    script = f"from importlinter.cli import lint_imports; lint_imports({str(ROOT / 'pyproject.toml')!r}, no_cache=True)"
    return " ".join(python(script, cwd=package.parent).split())


def test_the_layers_hold_and_each_kind_of_breach_is_caught(package):
    assert ", 0 broken." in lint_imports(package)
    breaches = {
        "solver.general.breach": "wellposed.lm",
        "solver.keys.breach": "dspy",
        "runs.breach": "wellposed.solver",
        "optimizers.breach": "wellposed.experiments",
        "audit.batch.breach": "wellposed.cli",
        "values": "wellposed.data",
    }
    for module, imported in breaches.items():
        (package / f"{module.replace('.', '/')}.py").write_text(f"def late():\n    import {imported}\n")
    report = lint_imports(package)
    assert [module for module, imported in breaches.items() if f"{module} -> {imported}" not in report] == []


def evaluators(package):
    call = re.compile(r"(?<![\w.])(?<!def )(?:eval|exec)\(|\b(?:sympify|parse_expr)\(")
    return sorted(file.stem for file in package.rglob("*.py") if call.search(file.read_text(encoding="utf-8")))


def test_no_text_reaches_an_evaluator_in_any_room(package):
    assert evaluators(package) == []
    (package / "solver/general/deep.py").write_text("sympy.sympify(text)")
    (package / "cli/plain.py").write_text("eval(text)")
    assert evaluators(package) == ["deep", "plain"]


def test_no_pattern_repeats_a_group_possessively(package):
    """Before Python 3.11.5, so on Debian 12, `(?:...)*+` can skip text. `(?>(?:...)*)` says the same, and works."""
    possessive = re.compile(r"(?<!\\)[)}][*+?]\+")
    assert possessive.search("(?:a|bc)*+")
    assert [file.name for file in package.rglob("*.py") if possessive.search(file.read_text(encoding="utf-8"))] == []


def test_only_one_file_may_import_dspys_private_names():
    def refused(name):
        command = [sys.executable, "-m", "ruff", "check", "--no-cache", "--select=TID251", f"--stdin-filename={name}"]
        return (
            b"TID251" in subprocess.run(command, input=b"import dspy.clients.lm", cwd=ROOT, capture_output=True).stdout
        )

    assert (refused("audit/batch/any.py"), refused("lm/internals.py")) == (True, False)


def test_every_signature_is_exported_with_its_instructions():
    modules = [import_module(f"wellposed.signatures.{file.stem}") for file in (ROOT / "signatures").glob("[a-z]*.py")]
    classes = [member for module in modules for _, member in inspect.getmembers(module, inspect.isclass)]
    ours = [each for each in classes if each.__module__.startswith("wellposed")]
    written = {each.__name__: each for each in ours if issubclass(each, dspy.Signature)}
    assert written.keys() - set(wellposed.signatures.__all__) == set()
    assert [name for name, each in written.items() if each.instructions.startswith("Given the fields")] == []


def test_a_missing_extra_can_be_installed_without_a_clone(monkeypatch):
    declared = ["dspy<3.6,>=3.5.1", 'pyarrow<30,>=17; extra == "parquet"', 'pandas<4,>=2.2; extra == "pandas"']
    monkeypatch.setattr(metadata, "requires", lambda name: declared)
    with pytest.raises(ImportError, match=re.escape('needs no_such: run pip install "pyarrow<30,>=17", or')):
        import_extra("no_such.module", "parquet")


def test_the_manual_and_the_help_suggest_one_current_model():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cli/*.py"), *ROOT.glob("benchmarks/*.py")]
    named = {name for page in pages for name in re.findall(r"\bgpt-\d[\w.-]*\w", page.read_text(encoding="utf-8"))}
    assert named == {current := EXAMPLE_MODEL.removeprefix("openai/")}
    assert "deprecation_date" not in read_model_table()[current]


def test_the_wheel_misses_no_file(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"wellposed/{file.relative_to(tmp_path).as_posix().removeprefix('core/')}"
        for folder in FOLDERS
        for file in (tmp_path / folder).rglob("*")
        if file.is_file()
    }
    python("import setuptools.build_meta as backend; backend.build_wheel('dist')", cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("wellposed/")} == expected


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
