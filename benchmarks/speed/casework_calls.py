"""The requests that are timed. A name in braces stands for one of the project's own rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Facts = dict[str, Any]
API = "/api/v1/projects/{slug}"
CLAIMS, VEHICLES = "/projects/{slug}/claims", "/projects/{slug}/vehicles"


@dataclass(frozen=True)
class Call:
    path: str
    # A POST's options for the client, from the facts and a number that is never used twice.
    sends: Callable[[Facts, int], dict[str, Any]] | None = None

    def __str__(self) -> str:
        short = self.path.replace("/projects/{slug}", "").removeprefix("/")
        return f"`{'POST ' * bool(self.sends)}{short}`"


def _nothing(facts: Facts, number: int) -> dict[str, Any]:
    return {}


def _photo(facts: Facts, number: int) -> tuple[str, bytes]:
    # Bytes after a JPEG's end make it a new file.
    return "photo.jpg", facts["photo"] + str(number).encode()


def _closing(facts: Facts, number: int) -> dict[str, Any]:
    return {"data": {"outcome": ("escalated", "more_photos")[number % 2], "round": 1}}


def _gets(root: str, *paths: str) -> list[Call]:
    return [Call(f"{root}/{path}") for path in paths]


_BOTH = [
    *_gets("/projects/{slug}", "models/", "models/?scope={scope}"),
    *_gets(
        API, "", "versions/", "versions/?size=50", "items/", "items/?label=none", "items/?order=-uncertainty"
    ),
    *_gets("/api/v1/items/{item}", "", "decisions/"),
    Call(f"{API}/queue/", lambda facts, number: {"json": {"count": 6}}),
]
# Searches for what is rare, old or absent are the hardest for a list that stops once its page is full.
_CLAIM_SEARCHES = [
    *("", "?before={middle}", "?status=open", "?status=automatic", "?status=accepted", "?status=escalated"),
    *("?reference=0000017", "?reference=cl-2025", "?reference=nowhere", "?reference=cl-2025&status=open"),
]
_VEHICLE_SEARCHES = ["", "?search=V-7", "?search=D-7", "?search=kr+7", "?search=nowhere"]

CALLS = {
    "claims": [
        *_gets(CLAIMS, *_CLAIM_SEARCHES, "{claim}/", "{claim}/report/", "photos/{item}/", "review/"),
        *_gets(
            CLAIMS,
            "review/?claim={claim}",
            "classes/",
            "classes/{category}/merge/",
            "automation/",
            "versions/{version}/",
        ),
        *_gets(f"{CLAIMS}/versions/{{version}}", "auroc.svg", "quality_by_score.svg", "delta_miou.svg"),
        *_gets(f"{API}/claims", "", "?status=escalated", "?reference=0000017", "{claim}/"),
        *_gets(f"{API}/items/{{item}}/masks", "", "parts/entropy/"),
        *_BOTH,
        Call(f"{CLAIMS}/{{claim}}/close/", _closing),
        Call(f"{API}/claims/{{claim}}/close/", _closing),
        Call(f"{CLAIMS}/classes/{{category}}/", lambda facts, number: {"data": {"name": "renamed"}}),
        Call(f"{API}/items/{{item}}/prepare/", _nothing),
        Call(f"{API}/items/{{item}}/outline/", lambda facts, number: {"json": {"points": [[0.5, 0.5, 1]]}}),
        Call(
            f"{API}/claims/",
            lambda facts, n: {"data": {"reference": f"new-{n}"}, "files": {"photos": _photo(facts, n)}},
        ),
    ],
    "vehicles": [
        *_gets(VEHICLES, "", "moderate/", "plates/{sha256}/", "versions/{version}/"),
        *_gets(
            f"{VEHICLES}/verifications", *_VEHICLE_SEARCHES, "?search=V-0", "?search=V-0&verdict=rejected"
        ),
        *_gets(f"{VEHICLES}/verifications", "?before={middle}", "?verdict=review", "?verdict=rejected"),
        *_gets(f"{VEHICLES}/verifications", "{item}/", "{item}/evidence/", "{busy_item}/evidence/"),
        *_gets(f"{VEHICLES}/on-file", *_VEHICLE_SEARCHES, "{vehicle}/", "{busy_vehicle}/"),
        *_gets(f"{API}/verifications", "{item}/", "changes/", "changes/?since={last_changes}"),
        *_gets(f"{API}/vehicles", "", "?after={vehicle}", "?search=D-7"),
        Call("/capture/{secret}/"),
        Call("/api/v1/capture/{secret}/"),
        *_BOTH,
        Call(f"{VEHICLES}/on-file/{{vehicle}}/link/", _nothing),
        Call(f"{API}/capture-links/", lambda facts, number: {"json": {"vehicle": "V-7"}}),
        Call(
            f"{API}/verifications/",
            lambda facts, n: {
                "data": {"vehicle": "V-9", "idempotency_key": n},
                "files": {"photo": _photo(facts, n)},
            },
        ),
    ],
}
# The export is a download of the whole project, and the upload starts a training. An undo or a dismissal
# can be made only once, and does no more than a closing.
UNTIMED = {
    "claims:coco",
    "claims:onnx",
    "claims:undo",
    "claims:api_undo",
    "claims:dismiss",
    "claims:api_dismiss",
}

# The newest of the filled items, which has a file. What earlier runs have sent was never scored.
_FILLED = """FROM projects_project p, LATERAL (
    SELECT i.id, i.group_id, m.sha256 FROM projects_item i JOIN images_image m ON m.id = i.image_id
    WHERE i.id = (SELECT max(item_id) FROM training_prediction WHERE project_id = p.id)
    ) i WHERE p.slug = %(slug)s"""
_SHARED = """i.id AS item, i.id - %(size)s / 3 AS middle, i.sha256,
             (SELECT active_version_id FROM projects_scope WHERE project_id = p.id) AS version,
             (SELECT id FROM projects_scope WHERE project_id = p.id) AS scope"""
FACTS = {
    "claims": f"""SELECT {_SHARED}, i.group_id AS claim,
        (SELECT max(id) FROM claims_category WHERE project_id = p.id) AS category {_FILLED}""",
    "vehicles": f"""SELECT {_SHARED}, i.group_id AS vehicle, i.group_id - 1 AS busy_vehicle,
        (SELECT max(id) FROM projects_item WHERE group_id = i.group_id - 1) AS busy_item,
        (SELECT last - 20 FROM vehicles_feed WHERE project_id = p.id) AS last_changes {_FILLED}""",
}
