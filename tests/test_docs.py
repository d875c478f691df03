"""The docs' relative links lead to files and headings that exist, and the tutorial's script runs."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/**/*.md")])


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Can I stop?\n[a](#can-i-stop) [b](page.md#go) [c](gone.md) [d](https://example.com)")
    assert broken_links(page) == ["page.md#go", "gone.md"]


def test_the_tutorial_draws_images_and_labels_a_third_of_them(tmp_path):
    runpy.run_path(str(ROOT / "docs/examples/draw_renderings.py"))["draw"](tmp_path, 3)

    assert len(list(tmp_path.glob("renders/coupe/side/*.jpg"))) == 3
    assert len((tmp_path / "options.csv").read_text().splitlines()) == 1 + 3
    _, row = (tmp_path / "labels.csv").read_text().splitlines()
    assert (tmp_path / "renders" / row.partition(",")[0]).is_file()
