import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_of_predicates_is_current():
    expected = runpy.run_path(str(ROOT / "tools/write_predicates.py"))["page"]()
    written = (ROOT / "docs/reference/predicates.md").read_text(encoding="utf-8")
    assert written == expected, "run: python tools/write_predicates.py"
