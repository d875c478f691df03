"""The labelling screen in Chromium: how much JavaScript it loads, and how soon a key shows the next image."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from benchmarks.speed import pictures
from benchmarks.speed.meter import Figure, Table, bounded, of_times
from benchmarks.speed.server import patiently
from benchmarks.speed.tool import Tool, expect

# A fast reviewer's look at an image.
LOOK_MS = 300

SHOWN = """window.shownRendering = (selector, width) => [...document.querySelectorAll(selector)].find(
  (image) => image.complete && image.naturalWidth === width && image.getBoundingClientRect().width > 200
    && image.checkVisibility({ opacityProperty: true, visibilityProperty: true }))"""

# The clock stops in the first task after the frame that draws another image.
STOPWATCH = """([selector, width]) => {
  const first = shownRendering(selector, width);
  const firstAddress = first.src;
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  window.elapsed = undefined;
  const look = () => {
    const now = shownRendering(selector, width);
    if (!now || (now === first && now.src === firstAddress)) return requestAnimationFrame(look);
    setTimeout(() => (window.elapsed = performance.now() - pressed));
  };
  requestAnimationFrame(look);
}"""

SCRIPT_BYTES = """performance.getEntriesByType("resource")
  .filter((entry) => new URL(entry.name).pathname.endsWith(".js"))
  .reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""


@contextmanager
def _signed_in_page(tool: Tool) -> Iterator[Page]:
    # No name resolves, so that a page can reach nothing but the tool.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1600, "height": 1000}, service_workers="block")
        url = str(tool.admin.base_url)
        page.context.add_cookies([{"name": n, "value": v, "url": url} for n, v in tool.admin.cookies.items()])
        page.add_init_script(SHOWN)
        yield page


def keys(table: Table, tool: Tool, size: int) -> None:
    image, before, times = [tool.screen.image, pictures.SIZE[0]], tool.labelled(size), []
    statuses: list[int] = []
    with _signed_in_page(tool) as page:
        page.on("response", lambda response: statuses.append(response.status))
        tool.open_screen(page, size)
        page.wait_for_function("(image) => !!shownRendering(...image)", arg=image, timeout=120_000)
        page.wait_for_timeout(1000)
        table.add("JavaScript, uncompressed", tool, size, Figure(page.evaluate(SCRIPT_BYTES) / 1000, "KB"))
        cpu = tool.cpu_seconds()
        for _ in bounded(30, 15):
            page.evaluate(STOPWATCH, image)
            page.keyboard.press(tool.screen.key)
            times.append(page.wait_for_function("() => window.elapsed", polling=50).json_value())
            page.wait_for_timeout(LOOK_MS)
        cpu = tool.cpu_seconds() - cpu
        for _ in patiently("the labels to be stored"):
            if (stored := tool.labelled(size) - before) >= len(times):
                break
    expect("Server errors", [status for status in statuses if status >= 500], [])
    expect("Labels stored", stored, len(times))
    table.add("Key press to next image", tool, size, of_times(times, cpu, tail=True))
