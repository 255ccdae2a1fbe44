"""What the product imports, it declares. Another package's dependency may go in any release."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("errors", "portal", "replay")


def normalised(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (each for extra in project["optional-dependencies"].values() for each in extra)
    declared = set(map(normalised, [*project["dependencies"], *extras]))
    provided = {
        module for module, names in packages_distributions().items() if declared & set(map(normalised, names))
    }
    # `compression` is in the standard library from 3.14, and `django_stubs_ext` is for type checking only.
    allowed = {*provided, *PACKAGES, *sys.stdlib_module_names, "compression", "django_stubs_ext"}

    undeclared = {
        module: str(path.relative_to(ROOT))
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for module in imports_of(path)
        if module not in allowed
    }
    assert undeclared == {}
