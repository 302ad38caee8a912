import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_of_predicates_is_current():
    expected = runpy.run_path(str(DOCS / "predicates.py"))["page"]()
    written = (DOCS / "predicates.md").read_text(encoding="utf-8")
    assert written == expected, "run: python docs/predicates.py"
