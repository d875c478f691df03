"""Print constraints.txt: the installed version of everything that pyproject.toml needs, at any depth."""

import tomllib
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

HEADER = """\
# The versions that `make run` and `make test` install. Written by `make pin`.
# These are constraints, not requirements, so a CPU-only torch does not bring the CUDA packages along."""


def pins() -> list[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["dev"]
    waiting = [wanted for wanted in map(Requirement, lines) if not wanted.marker or wanted.marker.evaluate()]
    seen: set[Requirement] = set()
    found = {}
    while waiting:
        requirement = waiting.pop()
        if requirement in seen:
            continue
        seen.add(requirement)
        installed = distribution(requirement.name)
        found[canonicalize_name(requirement.name)] = installed
        extras = ["", *requirement.extras]
        for needed in map(Requirement, installed.requires or []):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
                waiting.append(needed)
    oldest_python = project["requires-python"].removeprefix(">=")
    return [_pin(name, found[name], oldest_python) for name in sorted(found)]


def _pin(name: str, installed: Distribution, oldest_python: str) -> str:
    # Without its local part, torch 2.14.1+cpu pins the release and not the build.
    pin = f"{name}=={Version(installed.version).public}"
    # Debian 12 has Python 3.11.2. Where a release needs a later one, pip must be free to choose another.
    conditions = [
        f'python_full_version {needed.operator} "{needed.version}"'
        for needed in SpecifierSet(installed.metadata["Requires-Python"] or "")
        if oldest_python not in needed
    ]
    return f"{pin}; {' and '.join(sorted(conditions))}" if conditions else pin


if __name__ == "__main__":
    print(HEADER, *pins(), sep="\n")
