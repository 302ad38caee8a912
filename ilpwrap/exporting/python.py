"""A wrapper as a Python module that runs without ilpwrap, and as a Scrapy spider around it."""

from __future__ import annotations

import ast
import symtable
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.exporting.bundle import Bundle
from ilpwrap.exporting.spider import SPIDER, SPIDER_HELPERS
from ilpwrap.logic.terms import Clause
from ilpwrap.page.document import Document
from ilpwrap.page.template import shows_template
from ilpwrap.page.unfolding import steps_of
from ilpwrap.schema import Record
from ilpwrap.sources.garbled import drop_garbled
from ilpwrap.sources.page import Page
from ilpwrap.sources.parse import parse
from ilpwrap.sources.redaction import redact
from ilpwrap.wrapper.engine.clause import compile_clause
from ilpwrap.wrapper.engine.module import module_source
from ilpwrap.wrapper.engine.plan import NotCompilable
from ilpwrap.wrapper.engine.verdicts import named_as_withheld, take_verdicts
from ilpwrap.wrapper.english import english
from ilpwrap.wrapper.loaded import LoadedWrapper, has_value
from ilpwrap.wrapper.program import Program

FRONT = '''
def extract(html, url=None, encoding=None):
    """The records of a page, given as bytes or text. Raises PageError if it is not the site's."""
    page = Page(url or "page", html, url, encoding)
    root = parse(page, PARSER, unfoldings(), "json_page" in UNFOLDS)
    document = Document(page, root, SITE, frozenset(UNFOLDS))
    found = records(document)
    filled = sum(has_value(found, path) for path in COLUMNS)
    if 2 * filled <= len(COLUMNS) and not shows_template(root, TEMPLATE):
        raise PageError(f"{page.name}: it lacks both the site's template and most fields")
    for problem in (*named_as_withheld(take_verdicts(document)), *drop_garbled(found, page, root)):
        import warnings

        warnings.warn(f"{page.name}: {problem}", stacklevel=2)
    return found
'''

SCRIPT = """
if __name__ == "__main__":
    import json
    import pathlib
    import sys

    def as_json(value):
        return value.isoformat() if hasattr(value, "isoformat") else str(value)

    failures = 0
    for file in sys.argv[1:]:
        try:
            for record in extract(pathlib.Path(file).read_bytes()):
                print(json.dumps({"_page": file, **record}, default=as_json))
        except (OSError, PageError) as error:
            print(f"{file}: {error}", file=sys.stderr)
            failures += 1
    sys.exit(bool(failures))
"""

HELPERS: tuple[Any, ...] = (
    Document,
    Page,
    PageError,
    parse,
    drop_garbled,
    has_value,
    shows_template,
    named_as_withheld,
    take_verdicts,
)


def python_source(wrapper: LoadedWrapper, is_spider: bool = False) -> str:
    program = wrapper.program
    try:
        rules = module_source(program)
    except NotCompilable:
        raise IlpwrapError(
            f"{program.name}: only SWI-Prolog can run the clauses of "
            f"{', '.join(beyond_python(program))}. Write them as plain vocabulary literals, "
            "or drop them with `ilpwrap columns`."
        ) from None
    steps = steps_of(program.unfolds)
    constants = {
        "PARSER": program.parser,
        "UNFOLDS": sorted(program.unfolds),
        "SITE": wrapper.site and redact(str(wrapper.site)),
        "COLUMNS": [path for path, _ in wrapper.leaves],
        "TEMPLATE": tuple(map(str, wrapper.template)),
    }
    own = [
        "\n".join(f"{name} = {value!r}" for name, value in constants.items()),
        FRONT,
        f"def unfoldings():\n    return [{', '.join(step.__name__ for step in steps)}]",
        "\n".join(rule_comments(program)) + "\n" + rules.source,
    ]
    ending = SPIDER if is_spider else SCRIPT
    bundle = Bundle(top_names("\n".join([*own, ending])) | {"scrapy"})
    helpers = {each.__name__: each for each in (*HELPERS, *steps, *SPIDER_HELPERS * is_spider)}
    bundle.add(rules.uses | helpers)
    imports = bundle.imports() + ("\nimport scrapy" if is_spider else "")
    embedded = "# What follows is the source of the vocabulary that the rules use.\n\n"
    parts = [imports, *own, embedded + bundle.code(), ending]
    body = "\n\n\n".join(part.strip() for part in parts)
    return f"{heading(body, program.parser)}\n\nfrom __future__ import annotations\n\n{body}\n"


def heading(body: str, parser: str) -> str:
    imported = {
        name.partition(".")[0].replace("_", "-")
        for node in ast.walk(ast.parse(body))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [node.module or ""] if isinstance(node, ast.ImportFrom) else [node.names[0].name]
        )
        if name.partition(".")[0] not in sys.stdlib_module_names
    }
    needed = sorted(imported - ({"lxml"} if parser == "html5" else set()))
    needs = " ".join("'scrapy>=2.20'" if name == "scrapy" else name for name in needed)
    feeds = "\nXML feeds need lxml as well." if parser == "html5" else ""
    return (
        '"""A wrapper that ilpwrap exported. extract(html) gives the records of a page.\n\n'
        f'It needs: pip install {needs}{feeds}\n"""'
    )


def top_names(code: str) -> set[str]:
    table = symtable.symtable(code, "<export>", "exec")
    return {each.get_name() for each in table.get_symbols() if each.is_local()}


def named_rules(program: Program) -> list[tuple[str, list[Clause]]]:
    return [*program.records.items(), *((name, own) for (_, name), own in program.fields.items())]


def rule_comments(program: Program) -> Iterator[str]:
    """A line break in page text would end a comment, so what is not printable is escaped."""
    for name, clauses in named_rules(program):
        for clause in clauses:
            if clause.body:
                line = f"{name}: {english(clause)}"
                yield "# " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def beyond_python(program: Program) -> Iterator[str]:
    for name, clauses in named_rules(program):
        try:
            list(map(compile_clause, clauses))
        except NotCompilable:
            yield name


def python_reader(source: str) -> Callable[[Page], list[Record]]:
    """Runs the exported text itself, which shares no object with the engine."""
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, "<export>", "exec"), namespace)

    def read(page: Page) -> list[Record]:
        try:
            found: list[Record] = namespace["extract"](page.content, page.url, page.encoding)
        except namespace["PageError"]:
            return []
        return found

    return read
