"""Opens every screen in turn, in one browser page."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Page, Route

# These look the same whether or not a project has images.
ALIKE = {"settings", "import", "claims:classes", "webhooks", "watches", "project_log", "retention"}
# It only redirects.
FRONT_PAGE = "project"
# Swagger UI draws this one, with nested controls that we cannot mend.
NOT_OURS = "api_docs"

# The notice of unchecked images polls this while a scoring runs.
_UNCHECKED = "**/models/unchecked/"

_SETTLED = """() => {
  for (const image of document.images) image.loading = "eager";
  return [...document.images].every((image) => image.complete)
    && !/Loading…|Comparing options…/.test(document.body.innerText);
}"""


@dataclass
class Crawler:
    page: Page
    url: str
    cookie: Any
    # By name: the pattern of each GET route, and the paths and the HTML of screens that no link leads to.
    routes: dict[str, str]
    paths: dict[str, str]
    pages: dict[str, str]
    reached: set[str] = field(default_factory=set)

    def screens(self) -> Iterator[str]:
        """Each screen's name, while the page shows it."""
        self.page.context.add_cookies([self.cookie])
        self.page.on("request", lambda request: self.reached.add(self._route(urlsplit(request.url).path)))
        yield from self._linked()
        for name, path in self.paths.items():
            self._open(path)
            yield name
        yield from self._prerendered()
        yield from self._states()

    def unreached(self) -> list[str]:
        return sorted(self.routes.keys() - self.reached)

    def _route(self, path: str) -> str:
        return next((name for name, pattern in self.routes.items() if re.match(pattern, path)), "")

    def _open(self, path: str) -> None:
        self.page.goto(self.url + path)
        self.page.wait_for_function(_SETTLED)

    def _linked(self) -> Iterator[str]:
        """One page of each route in each project."""
        waiting, seen = deque([("home", "/")]), {"home"}
        while waiting:
            name, path = waiting.popleft()
            self._open(path)
            for link in self.page.evaluate("[...document.links].map((link) => link.href)"):
                path = link.removeprefix(self.url)
                route = self._route(urlsplit(path).path)
                slug = path.split("/")[2] if path.startswith("/projects/") else ""
                where = slug.replace("empty-", "demo-") if route in ALIKE else slug
                if (
                    route not in ("", NOT_OURS)
                    and (found := f"{where} {route.rpartition(':')[2]}".strip()) not in seen
                ):
                    seen.add(found)
                    waiting.append((found, path))
            if not name.endswith(f" {FRONT_PAGE}"):
                yield name

    def _show(self, html: str) -> None:
        self.page.route(
            "**/given/", lambda route: route.fulfill(body=html, content_type="text/html"), times=1
        )
        self._open("/given/")

    def _prerendered(self) -> Iterator[str]:
        # htmx leaves a page as it is on 204, so the notice does not change while it is being checked.
        self.page.route(_UNCHECKED, lambda route: route.fulfill(status=204))
        for name, html in self.pages.items():
            self._show(html)
            self.reached.add(name)
            yield name
        self.page.unroute(_UNCHECKED)
        self._show(self.pages["scoring under way"])
        self.page.wait_for_selector("#unchecked:not([hx-get])")
        yield "scoring finished"

    def _stale_decision(self, path: str) -> Iterator[str]:
        """Send a label with an old etag, so that the server refuses it and the review screen asks."""

        def outdate(route: Route) -> None:
            # Without `overrule`, the label could be accepted as a second opinion.
            sent = json.loads(route.request.post_data or "")
            route.continue_(post_data=sent | {"etag": "older", "overrule": True})

        self._open(path)
        self.page.route("**/decisions/", outdate, times=1)
        self.page.keyboard.press("1")
        keep = self.page.get_by_role("button", name="Keep that")
        keep.wait_for()
        yield "label keep or overrule"
        keep.click()

    def _states(self) -> Iterator[str]:
        page = self.page
        self._open("/projects/demo-claims/claims/review/")
        for key, name in (("f", "class finder"), ("?", "keys")):
            page.keyboard.press(key)
            yield name
            page.keyboard.press("Escape")
        self._open("/projects/demo-claims/claims/?status=open")
        self._open(page.locator("tbody a").first.get_attribute("href") or "")
        page.keyboard.press("3")
        page.wait_for_selector("dialog[open]")
        yield "closing a claim"
        labelling = "/projects/demo-renderings/renderings/label/"
        yield from self._stale_decision(labelling)
        self._open(labelling)
        page.context.set_offline(True)
        page.keyboard.press("s")
        page.wait_for_selector("#alerts .error")
        yield "label offline"
        page.context.set_offline(False)
