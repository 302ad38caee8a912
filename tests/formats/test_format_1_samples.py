"""Each kind of file that release 0.1.0 wrote still does its job. It wrote all of 1/ itself."""

import csv
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import ilpwrap
from tests import small_site
from tests.server import reply, serve

FROZEN = Path(__file__).parent / "1"
SAMPLES = ["background", "labelled", "listing", "lr", "nested", "regions", "typed-json"]
LEARNED_WITH = {
    "background": ["--background", "makers.pl"],
    "lr": ["--learner", "lr"],
    "typed-json": ["--schema", "schema.toml"],
}


def run(*arguments, cwd, **options):
    done = small_site.ilpwrap(*arguments, cwd=cwd, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def records_of(sample):
    return (FROZEN / sample / "records.jsonl").read_text(encoding="utf-8")


@pytest.mark.parametrize("engine", ["compiled", "prolog"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_wrapper_gives_the_same_records(sample, engine):
    options = ["--engine", engine] if engine == "prolog" else []
    assert run("extract", "wrapper.pl", "pages", *options, cwd=FROZEN / sample) == records_of(
        sample
    )


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_wrapper_opens_whole(sample):
    path = FROZEN / sample / "wrapper.pl"
    assert str(ilpwrap.load(path)) == path.read_text(encoding="utf-8")
    run("check", "wrapper.pl", "pages", cwd=path.parent)


@pytest.mark.parametrize("sample", SAMPLES)
def test_labels_teach_the_same_records(sample, tmp_path):
    folder, wrapper = FROZEN / sample, tmp_path / "wrapper.pl"
    options = LEARNED_WITH.get(sample, [])
    run("learn", "labels.jsonl", "--pages", "pages", "-o", wrapper, *options, cwd=folder)
    assert run("extract", wrapper, "pages", cwd=folder) == records_of(sample)


def albums_in(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return Counter((row["album"], row["tracks.title"]) for row in csv.DictReader(file))
    with closing(sqlite3.connect(path)) as database:
        join = "SELECT album, title FROM item JOIN item_tracks ON _parent = item._id"
        return Counter(database.execute(join))


@pytest.mark.parametrize("options", [["--append", "--key", "album,year"], []])
@pytest.mark.parametrize("name", ["appended.csv", "appended.db"])
def test_an_output_can_be_added_to_or_replaced(name, options, tmp_path):
    old, fresh = Path(shutil.copy(FROZEN / "nested" / name, tmp_path)), tmp_path / f"fresh-{name}"
    before = albums_in(old)
    run("extract", "wrapper.pl", "pages", "-o", old, *options, cwd=FROZEN / "nested")
    run("extract", "wrapper.pl", "pages", "-o", fresh, cwd=FROZEN / "nested")
    assert before < albums_in(old) == albums_in(fresh)


def test_a_crawl_resumes(tmp_path):
    folder = shutil.copytree(FROZEN / "crawl", tmp_path / "crawl")
    site = "http://127.0.0.1:8765"  # the resume file names this port, so a proxy stands in for it
    with serve() as proxy:
        for page in (folder / "site").rglob("*.html"):
            proxy.routes[f"{site}/{page.parent.name}/{page.name}"] = reply(page.read_bytes())
        environment = {**small_site.ENVIRONMENT, "http_proxy": proxy.url(), "no_proxy": ""}
        options = "-w list.pl --follow link=tool.pl --delay 0 -o part.jsonl --resume"
        run("crawl", f"{site}/list/1.html", *options.split(), cwd=folder, env=environment)
    fetched = {path.removeprefix(site) for path in proxy.paths}
    assert fetched == {"/robots.txt", "/list/3.html", "/tools/4.html", "/tools/5.html"}
    assert (folder / "part.jsonl").read_text(encoding="utf-8") == records_of("crawl")
