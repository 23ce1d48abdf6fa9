"""Promises of the project as a whole: its README, its wheel, its layers and its start-up."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from scripted import xml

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


@pytest.mark.parametrize("folder", FOLDERS[1:])
def test_a_folder_imports_only_those_above_it(folder):
    allowed = [] if folder in BASE else FOLDERS[: FOLDERS.index(folder)]
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / folder).glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) wellposed\.(\w+)", source, re.MULTILINE))
    assert imported & set(FOLDERS) <= {folder, *allowed}


def test_no_text_reaches_an_evaluator():
    source = "".join(file.read_text(encoding="utf-8") for folder in FOLDERS for file in (ROOT / folder).glob("*.py"))
    assert not re.findall(r"(?<![\w.])(?<!def )(?:eval|exec)\(|\b(?:sympify|parse_expr)\(", source)


def test_the_wheel_misses_no_file(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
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
