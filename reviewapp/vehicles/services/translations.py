"""What drivers are told, in their language. A file for each language maps codes to sentences."""

import tomllib
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

ENGLISH = "en"


@cache
def catalogues() -> dict[str, dict[str, str]]:
    """An installation's own files add languages, and reword ours."""
    found: dict[str, dict[str, str]] = {}
    for folder in (Path(__file__).parents[1] / "languages", settings.HOME / "languages"):
        for file in sorted(folder.glob("*.toml")):
            found.setdefault(file.stem.lower(), {}).update(tomllib.loads(file.read_text("utf-8-sig")))
    return found


def language(request: HttpRequest, asked: str = "") -> str:
    accepted = [tag for tag, _ in parse_accept_lang_header(request.headers.get("Accept-Language", ""))]
    tags = [tag.lower().replace("_", "-") for tag in (asked, *accepted)]
    return next((name for tag in tags for name in (tag, tag.split("-")[0]) if name in catalogues()), ENGLISH)


def in_language(name: str) -> dict[str, str]:
    """English stands in for whatever a translation lacks."""
    return catalogues()[ENGLISH] | catalogues().get(name.split("-")[0], {}) | catalogues()[name]
