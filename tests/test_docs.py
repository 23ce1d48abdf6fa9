import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_api_reference_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["render"](), "run docs/make_api.py"
