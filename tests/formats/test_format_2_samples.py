"""Each kind of file that the release of wrapper format 2 wrote still does its job.

That release wrote all of 2/ but the pages, labels and schema that it was given. It crawled the
site of 1/crawl, with the wrappers there.
"""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ilpwrap
from tests import small_site
from tests.formats.test_format_1_samples import run
from tests.server import reply, serve

FROZEN = Path(__file__).parent / "2"
SITE_FILES = Path(__file__).parent / "1" / "crawl"
SITE = "http://127.0.0.1:8765"  # the files name this port, so a proxy stands in for it
LEARNED_WITH = {
    "plain": [],
    "nested": [],
    "fast": [],
    "script-json": ["--schema", "schema.toml"],
}


def records_of(sample):
    return (FROZEN / sample / "records.jsonl").read_text(encoding="utf-8")


@pytest.mark.parametrize("engine", ["compiled", "prolog"])
@pytest.mark.parametrize("sample", LEARNED_WITH)
def test_a_wrapper_gives_the_same_records(sample, engine):
    records = run("extract", "wrapper.pl", "pages", "--engine", engine, cwd=FROZEN / sample)
    assert records == records_of(sample)


@pytest.mark.parametrize("sample", LEARNED_WITH)
def test_a_wrapper_opens_whole(sample):
    path = FROZEN / sample / "wrapper.pl"
    assert str(ilpwrap.load(path)) == path.read_text(encoding="utf-8")
    run("check", "wrapper.pl", "pages", cwd=path.parent)


@pytest.mark.parametrize("sample", LEARNED_WITH)
def test_labels_teach_the_same_records(sample, tmp_path):
    folder, wrapper = FROZEN / sample, tmp_path / "wrapper.pl"
    options = "--pages", "pages", "-o", wrapper, *LEARNED_WITH[sample]
    run("learn", "labels.jsonl", *options, cwd=folder)
    assert run("extract", wrapper, "pages", cwd=folder) == records_of(sample)


def rows_in(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return list(map(dict, database.execute("SELECT * FROM page ORDER BY _id")))


@pytest.mark.parametrize("name", ["history.csv", "history.db"])
def test_a_history_goes_on(name, tmp_path):
    """It last saw The Salt Road as it is now, and 1847 go."""
    folder = shutil.copytree(FROZEN / "plain", tmp_path / "plain")
    history = Path(shutil.copy(FROZEN / "history" / name, tmp_path))
    (folder / "pages" / "winter-orchard.html").unlink()
    before = rows_in(history)
    run("extract", "wrapper.pl", "pages", "-o", history, "--history", "--key", "title", cwd=folder)
    after = rows_in(history)
    assert after[:5] == before
    added = [(row["title"], row["_change"]) for row in after[5:]]
    assert added == [("1847", "new"), ("Winter Orchard", "gone")]


@pytest.fixture
def crawl(tmp_path):
    """Give a function that crawls the site again, and returns the paths that it asked for."""
    shutil.copytree(FROZEN / "crawl", tmp_path, dirs_exist_ok=True)
    with serve() as proxy:
        for page in (SITE_FILES / "site").rglob("*.html"):
            route = reply(page.read_bytes(), headers={"ETag": '"1"'})
            proxy.routes[f"{SITE}/{page.parent.name}/{page.name}"] = route
        environment = {**small_site.ENVIRONMENT, "http_proxy": proxy.url(), "no_proxy": ""}

        def again(*options):
            start = SITE_FILES / "list.pl", f"{SITE}/list/1.html", "--delay", 0
            follow = "--follow", f"link={SITE_FILES / 'tool.pl'}"
            run("crawl", *start, *follow, *options, cwd=tmp_path, env=environment)
            return {path.removeprefix(SITE) for path in proxy.paths}

        yield again


def test_a_crawl_resumes(crawl, tmp_path):
    fetched = crawl("-o", "part.jsonl", "--resume")
    assert fetched == {"/robots.txt", "/list/3.html", "/tools/4.html", "/tools/5.html"}
    assert (tmp_path / "part.jsonl").read_bytes() == (SITE_FILES / "records.jsonl").read_bytes()


def test_a_watched_crawl_goes_on_with_no_change(crawl, tmp_path):
    crawl("-o", "whole.csv", "--history", "--key", "link")
    assert (tmp_path / "whole.csv").read_bytes() == (FROZEN / "crawl" / "whole.csv").read_bytes()
