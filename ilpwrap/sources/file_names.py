"""What a name says about a file in a folder or an archive."""

from collections.abc import Callable, Iterator
from typing import Literal

NameKind = Literal["page", "zip", "warc", "har", "json", "document", "other", "unknown"]
ARCHIVES = ("zip", "warc", "har")

_SUFFIXES: dict[NameKind, str] = {
    "page": "html htm xhtml xht shtml mhtml mht xml rss atom",
    "zip": "zip",
    "warc": "warc wacz",
    "har": "har",
    "json": "json jsonl ndjson",
    # Those that someone could have meant as a page, and so would like to hear about.
    "document": "pdf png jpg jpeg gif webp avif bmp tif tiff svg doc docx odt ppt pptx epub "
    "tar tgz 7z rar bz2 xz zst webarchive",
    # What lies beside pages: labels, output, notes, and a site's assets.
    "other": "csv tsv xls xlsx ods db sqlite sqlite3 parquet md toml yaml yml "
    "log bak orig tmp css js mjs map ico woff woff2 ttf otf eot mp3 mp4 webm cdx",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# Browsers name the folder of a "complete" page in the user's language.
_ASSET_FOLDERS = (
    *("_files", ".files", "-Dateien", "_fichiers", "_archivos", "_arquivos", "_ficheiros"),
    *("_file", "_bestanden", "_pliki", "-filer", "_soubory", "_tiedostot", "_dosyalar"),
)


def kind_of(name: str) -> NameKind:
    name = name.lower().removesuffix(".gz")
    _, dot, suffix = name.rpartition(".")
    kind = _KINDS.get(suffix, "unknown") if dot else "unknown"
    # wget keeps the query in the name, and its end says nothing: "view?image=a.png".
    return "unknown" if kind in ("document", "json", "other") and "=" in name else kind


def is_hidden(name: str) -> bool:
    """Whether one part of a path is the system's or an editor's, and not the user's."""
    return name.startswith((".", "~$")) or name.endswith("~") or name == "__MACOSX"


def is_asset_folder(path: str, exists: Callable[[str], bool]) -> bool:
    """Whether a browser made this folder for the images and frames of the page beside it."""
    return any(
        exists(path.removesuffix(ending) + suffix)
        for ending in _ASSET_FOLDERS
        if path.endswith(ending)
        for suffix in (".html", ".htm", ".xhtml", ".HTML", ".HTM")
    )


def visible(paths: list[str]) -> Iterator[str]:
    """The paths of a flat listing, without the hidden ones and those in a browser's folders."""
    exists = set(paths).__contains__
    for path in paths:
        parts = [part for part in path.split("/") if part not in (".", "..")]
        folders = (path[:at] for at, character in enumerate(path) if character == "/")
        if not any(map(is_hidden, parts)) and not any(is_asset_folder(f, exists) for f in folders):
            yield path
