"""Print constraints.txt: the installed version of everything that pyproject.toml needs, at any depth."""

import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

HEADER = """\
# The versions that `make run` and `make test` install. Written by `make pin`.
# These are constraints, not requirements, so a CPU-only torch does not bring the CUDA packages along."""


def pins() -> list[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    lines = ["pip", *project["dependencies"], *project["optional-dependencies"]["dev"]]
    waiting = [Requirement(line) for line in lines]
    seen: set[Requirement] = set()
    versions = {}
    while waiting:
        requirement = waiting.pop()
        if requirement in seen:
            continue
        seen.add(requirement)
        installed = distribution(requirement.name)
        # Without its local part, torch 2.14.1+cpu pins the release and not the build.
        versions[canonicalize_name(requirement.name)] = Version(installed.version).public
        extras = ["", *requirement.extras]
        for needed in map(Requirement, installed.requires or []):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
                waiting.append(needed)
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


if __name__ == "__main__":
    print(HEADER, *pins(), sep="\n")
