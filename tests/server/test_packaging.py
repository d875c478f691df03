import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reviewapp.base.postgres.tether import CODE_ROOT

PROJECT = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())["project"]
EVERYTHING = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]


def imported_by(*packages):
    modules = set()
    for package in packages:
        for file in (CODE_ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.Import):
                    modules |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - set(packages)


@pytest.mark.parametrize(
    ("packages", "lines"),
    [
        (["ml", "reviewapp"], PROJECT["dependencies"]),
        (["ml", "reviewapp", "tests", "benchmarks", "docs"], EVERYTHING),
    ],
    ids=["product", "development"],
)
def test_everything_imported_is_a_declared_dependency(packages, lines):
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    # Python 3.11 does not list a module that is only a compiled file, such as OpenEXR.
    providers = packages_distributions()
    undeclared = [
        module
        for module in imported_by(*packages)
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    ]
    assert undeclared == []


def test_every_dependency_is_pinned_within_its_bounds():
    lines = (CODE_ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.partition(";")[0].split("==") for line in lines if not line.startswith("#"))
    for requirement in map(Requirement, EVERYTHING):
        if requirement.marker and not requirement.marker.evaluate():
            continue
        name = canonicalize_name(requirement.name)
        assert name in pins, "run `make pin`"
        assert pins[name] in requirement.specifier
