"""Pages and API calls, apart from the review loop and bulk transfers."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from urllib.parse import urlencode

from benchmarks.speed.meter import Figure, Table, repeat
from benchmarks.speed.tool import PAGE_SIZE, Tool, expect
from benchmarks.speed.walkaround import Walkaround, api, slug

Call = tuple[str, Callable[[], object]]

SITE = ["/healthz", "/", "/account/", "/people/", "/new-project/", "/api/docs/", "/api/schema/"]
RENDERINGS = ["", "label/", "inbox/", "faults/", "sign-off/?model=model3"]
PROJECT = [*(f"renderings/{page}" for page in RENDERINGS), "import/", "models/", "settings/"]
FILTERS = [
    "model=model3&view=view2",
    "view=view2",
    "label=defective",
    "label=none",
    "prediction=defective",
    # These three match nothing, which is the hardest case for a list that stops once its page is full.
    "label=ambiguous",
    "prediction=none",
    "label=defective&prediction=ok",
]
ORDERS = ["file", "-score", "score", "-uncertainty"]


def sorted_list(table: Table, tool: Tool, size: int) -> None:
    scores = tool.lowest_scores(size)
    expect("The list's length and order", (len(scores), scores), (PAGE_SIZE, sorted(scores)))
    figure = repeat(tool, partial(tool.lowest_scores, size), count=50, seconds=3)
    table.add(f"List {PAGE_SIZE} items by score", tool, size, figure)


def everything(table: Table, tool: Walkaround, size: int) -> None:
    def timed(operation: Callable[[], object]) -> Figure:
        return repeat(tool, operation, count=15, seconds=0.3)

    for name, operation in _reads(tool, size):
        table.add(name, tool, size, timed(operation))
    gallery = f"/projects/{slug(size)}/renderings/gallery/"
    for query in FILTERS:
        each = [partial(tool.admin.call, "GET", f"{gallery}?{query}&order={order}") for order in ORDERS]
        slowest = max(each, key=lambda call: repeat(tool, call, count=3, seconds=0.2).value)
        table.add(f"Gallery `{query}`, slowest order", tool, size, timed(slowest))
    for name, operation in _writes(tool, size):
        table.add(name, tool, size, timed(operation))
        tool.settle()


def _reads(tool: Walkaround, size: int) -> Iterator[Call]:
    def get(path: str) -> Callable[[], object]:
        return partial(tool.admin.call, "GET", path)

    project = f"/projects/{slug(size)}"
    yield from ((f"`{path}`", get(path)) for path in SITE)
    yield from ((f"Project page `{path}`", get(f"{project}/{path}")) for path in PROJECT)
    yield "API: projects", get("/api/v1/projects/")
    yield "API: a project", get(f"{api(size)}/")
    yield "API: model versions", get(f"{api(size)}/versions/")
    yield "API: inbox", get(f"{api(size)}/inbox/")
    yield "API: 100 items", get(f"{api(size)}/items/")
    item = tool.admin.call("GET", f"{api(size)}/items/").json()["results"][0]
    yield "A rendering's page", get(f"{project}/renderings/{item['id']}/")
    yield "API: an item", get(f"/api/v1/items/{item['id']}/")
    yield "API: an item's history", get(f"/api/v1/items/{item['id']}/decisions/")
    yield "API: an image", get(item["image_url"])
    yield "API: a thumbnail, made before", get(f"{item['image_url']}?size=thumbnail")
    for order in ORDERS:
        yield f"Gallery `order={order}`", get(f"{project}/renderings/gallery/?order={order}")
    for order in ORDERS[:2]:
        later = urlencode({"order": order, "after": _far_in(tool, size, order)})
        yield f"Gallery `order={order}`, a later page", get(f"{project}/renderings/gallery/?{later}")


def _far_in(tool: Walkaround, size: int, order: str) -> str:
    """The key of a page that lies half way through the project, or 5,000 items in if that is nearer."""
    after = ""
    for _ in range(min(size // 2, 5000) // 500):
        query = {"order": order, "size": 500, "after": after}
        after = tool.admin.call("GET", f"{api(size)}/items/", params=query).json()["next"]
    return after


def _writes(tool: Walkaround, size: int) -> Iterator[Call]:
    client, labels = tool.reviewer(1), cycle(["defective", "ok"])

    def label_and_undo() -> None:
        tool.decide(client, item)
        client.call("POST", f"/api/v1/items/{item}/undo/")

    def skip() -> None:
        client.call("POST", f"/api/v1/items/{tool.take(client, size)}/decisions/", json={"label": "skip"})

    def relabel() -> None:
        tool.submit(f"/projects/{slug(size)}/renderings/gallery/relabel/", items=ticked, label=next(labels))

    yield "API: renew six leases", partial(tool.admin.call, "POST", f"{api(size)}/queue/", json={"count": 6})
    item = tool.take(client, size)
    yield "API: decision + undo", label_and_undo
    yield "API: next item + skip", skip
    labelled = tool.admin.call("GET", f"{api(size)}/items/", params={"label": "ok", "size": 60}).json()
    ticked = [f"{each['id']}:{each['revision']}" for each in labelled["results"]]
    yield "Gallery: relabel 60", relabel
