"""Pages and API calls, apart from the review loop and bulk transfers."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from urllib.parse import urlencode

from benchmarks.speed.meter import Table, repeat
from benchmarks.speed.tool import PAGE_SIZE, Tool, expect
from benchmarks.speed.walkaround import Walkaround, api, slug

Call = tuple[str, Callable[[], object]]

SITE = "/healthz /readyz /metrics / /account/ /people/ /new-project/ /audit-log/ /api/docs/ /api/schema/"
# Under a project's address, on the site and in the API. See SUBJECTS for the names in braces.
PROJECT = """
    renderings/ renderings/curve.svg?model={model} renderings/label/ renderings/inbox/
    renderings/inbox/{piled}/ renderings/inbox/{piled}/cause/
    renderings/faults/ renderings/faults/{fault}/ renderings/faults/{fault}/cause/
    renderings/sign-off/?model={model} renderings/{item}/ import/ models/ models/activity/ settings/
    audit-log/ audit-log/?action=role team/ team/by-day.svg team/disagreements/
    imports/ watches/ webhooks/ retention/"""
PROJECT_API = """
    items/ items/?label=defective&order=score items/{item}/other-views/ items/{item}/heat/ versions/?size=20
    jobs/{job}/ inbox/?piles=24&items=20 faults/{fault}/export/ team/ disagreements/
    past-imports/"""
# Their answers grow with the project, so they are timed as exports are.
WHOLE_LISTS = "versions/ inbox/ faults/"
FILTERS = [
    "",
    "model={model}",
    "model={model}&view={view}",
    "label=defective",
    "label=none",
    "prediction=defective",
    "label=defective&prediction=ok",
    "only=disputed",
    "only=unfamiliar",
    # These match nothing, which is the hardest case for a list that stops once its page is full.
    "label=ambiguous",
    "prediction=none",
]
# The last view's model and name, a rendering in one of its piles, a fault, and a job.
SUBJECTS = """
    SELECT s.family, s.name,
           (SELECT min(item_id) FROM renderings_forwarded
            WHERE pile_id = (SELECT max(id) FROM renderings_pile WHERE scope_id = s.id AND size > 0)),
           (SELECT max(fault_id) FROM renderings_finding JOIN renderings_fault f ON f.id = fault_id
            WHERE f.project_id = s.project_id),
           (SELECT max(id) FROM training_job WHERE project_id = s.project_id)
    FROM projects_scope s WHERE project_id = %s AND active_version_id IS NOT NULL ORDER BY id DESC LIMIT 1"""
ORDERS = ["file", "-score", "score", "-uncertainty"]
SAMPLES = 20


def sorted_list(table: Table, tool: Tool, size: int) -> None:
    scores = tool.lowest_scores(size)
    expect("The list's length and order", (len(scores), scores), (PAGE_SIZE, sorted(scores)))
    figure = repeat(tool, partial(tool.lowest_scores, size), count=50, seconds=3)
    table.add(f"List {PAGE_SIZE} items by score", tool, size, figure)


def everything(table: Table, tool: Walkaround, size: int) -> None:
    def timed(name: str, *variants: Callable[[], object]) -> None:
        """The slowest of the variants."""
        with table.trying(f"{name} at {size:,}"):
            if len(variants) > 1:
                variants = (max(variants, key=lambda call: repeat(tool, call, count=2, seconds=0.2).value),)
            table.add(name, tool, size, repeat(tool, variants[0], count=SAMPLES, seconds=3, tail=True))

    def get(path: str) -> Callable[[], object]:
        return partial(tool.admin.call, "GET", path.format(**subjects))

    item = tool.admin.call("GET", f"{api(size)}/items/").json()["results"][0]
    subjects = dict(
        zip(("model", "view", "piled", "fault", "job"), tool.rows(SUBJECTS, size)[0], strict=True)
    )
    subjects["item"], project = item["id"], f"/projects/{slug(size)}"
    for path in SITE.split():
        timed(f"`{path}`", get(path))
    for path in PROJECT.split():
        timed(f"Project page `{path}`", get(f"{project}/{path}"))
    gallery = f"{project}/renderings/gallery/"
    for query in FILTERS:
        name = f"Gallery `{query}`" if query else "Gallery"
        timed(f"{name}, slowest order", *(get(f"{gallery}?{query}&order={order}") for order in ORDERS))
    later = (urlencode({"order": order, "after": _far_in(tool, size, order)}) for order in ORDERS[:2])
    timed("Gallery, a later page", *(get(f"{gallery}?{query}") for query in later))
    timed("API: projects", get("/api/v1/projects/"))
    timed("API: a project", get(f"{api(size)}/"))
    timed("API: an item", get("/api/v1/items/{item}/"))
    timed("API: an item's history", get("/api/v1/items/{item}/decisions/"))
    timed("API: an image", get(item["image_url"]))
    timed("API: a thumbnail, made before", get(f"{item['image_url']}?size=thumbnail"))
    for path in PROJECT_API.split():
        timed(f"API: `{path}`", get(f"{api(size)}/{path}"))
    for name, operation in _writes(tool, size):
        timed(name, operation)
    for path in WHOLE_LISTS.split():
        table.add(f"API: `{path}`, whole", tool, size, repeat(tool, get(f"{api(size)}/{path}"), count=1))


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
