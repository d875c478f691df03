"""What is asked of the screen that a page shows."""

from collections.abc import Iterator
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import Page, ViewportSize

DESK, PHONE = ViewportSize(width=1280, height=800), ViewportSize(width=390, height=844)
# The themes differ only in colour, so the dark one needs only the rules about that.
RULES = {
    "light": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"],
    "dark": ["color-contrast", "link-in-text-block"],
}

# Notes what Tab reaches, and whether its focus can be seen there. Returns how many controls there are.
_WATCH = """() => {
  const kinds = "a[href], button, input, select, textarea, summary, [tabindex='0']";
  const all = (document.querySelector("dialog[open]") ?? document).querySelectorAll(kinds);
  const controls = [...all].filter((each) => !each.matches(":disabled") && each.checkVisibility());
  const reached = new Map();
  addEventListener("keyup", () => {
    const focused = document.activeElement;
    const shown = focused.matches(".unseen") ? focused.parentElement : focused;
    const covered = [...shown.getClientRects()].every(({ left, top, width, height }) =>
      !shown.contains(document.elementFromPoint(left + width / 2, top + height / 2)));
    const ring = getComputedStyle(shown).outlineStyle !== "none";
    const fault = ring ? covered && "is covered" : "has no focus ring";
    if (!reached.has(focused)) reached.set(focused, fault);
  });
  window.tabFaults = () => controls
    .filter((each) => each.isConnected && reached.get(each) !== false)
    .map((each) => `${each.outerHTML.slice(0, 90)} ${reached.get(each) ?? "is never reached"}`);
  return controls.length;
}"""
# Panels that scroll, and the browser's own controls, are stops too.
_SPARE_STOPS = 6


def _axe(page: Page, rules: list[str]) -> Iterator[str]:
    options = {"runOnly": rules, "resultTypes": ["violations"]}
    for violation in page.evaluate("(options) => axe.run(options)", options)["violations"]:
        first = violation["nodes"][0]
        why = " ".join(first["failureSummary"].split()[5:])
        yield f"{violation['id']} x{len(violation['nodes'])}: {first['target'][0]}: {why[:160]}"


def _tabbing(page: Page) -> list[str]:
    """A trap shows as controls that are never reached."""
    for _ in range(page.evaluate(_WATCH) + _SPARE_STOPS):
        page.keyboard.press("Tab")
    return [f"Tab: {fault}" for fault in page.evaluate("tabFaults()")[:3]]


def faults(page: Page, pictures: Path) -> list[str]:
    """Also saves screenshots, whose names begin with `pictures`."""
    found = []
    page.evaluate(AXE_SCRIPT)
    for name, scheme, size in (("light", "light", DESK), ("dark", "dark", DESK), ("phone", "dark", PHONE)):
        page.emulate_media(color_scheme=scheme)  # type: ignore[arg-type]
        page.set_viewport_size(size)
        page.screenshot(path=f"{pictures}-{name}.jpg", full_page=True, quality=85)
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            found.append(f"{name}: scrolls sideways")
        if name in RULES:
            found += [f"{name}: {violation}" for violation in _axe(page, RULES[name])]
    page.set_viewport_size(DESK)
    return found + _tabbing(page)
