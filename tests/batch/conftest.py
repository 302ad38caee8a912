import pytest

from tests.small_site import BOOK


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Each test runs in an empty folder that has the wrapper book.pl."""
    (tmp_path / "book.pl").write_text(BOOK)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    return tmp_path
