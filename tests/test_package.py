"""What installing and importing ilpwrap brings with it."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_importing_loads_nothing_heavy():
    code = "import sys; from ilpwrap import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ilpwrap.api.wrapper" in loaded
    assert not {"pyswip", "textual", "dask", "distributed", "scrapy", "pandas", "polars"} & set(
        loaded
    )


def distribution(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    for path in (ROOT / "ilpwrap").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    declared = {distribution(each) for some in (project["dependencies"], *extras) for each in some}
    providers = packages_distributions()
    modules = set(imported_modules()) - sys.stdlib_module_names - {"ilpwrap"}
    assert {distribution(providers.get(name, [name])[0]) for name in modules} == declared
