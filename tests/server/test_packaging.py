import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reviewapp.server.tether import CODE_ROOT

PROJECT = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())["project"]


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


def test_everything_the_product_imports_is_a_declared_dependency():
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    providers = packages_distributions()
    undeclared = [
        module
        for module in imported_by("ml", "reviewapp")
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [])))
    ]
    assert undeclared == []


def test_every_dependency_is_pinned_within_its_bounds():
    lines = (CODE_ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.partition(";")[0].split("==") for line in lines if not line.startswith("#"))
    for requirement in map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]):
        name = canonicalize_name(requirement.name)
        assert name in pins, "run `make pin`"
        assert pins[name] in requirement.specifier
