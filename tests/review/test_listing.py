"""Lists are complete, and they and imports cost no more in a large project."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewapp.review import listing, ranking, schedule
from tests import pictures

ITEMS = "/api/v1/projects/cars/items/"


def every_page(client, **asked):
    found, after = [], ""
    while after is not None:
        page = client.get(ITEMS, {"size": 7, "after": after, **asked}).json()
        found, after = found + page["results"], page["next"]
    return found


def test_pages_list_each_item_once_in_every_order_despite_ties(
    project, stock, bring, learner, run_jobs, reviewer, api
):
    stock(20, labelled=16)
    bring({f"side/twin{n}.png": pictures.tiny(1) for n in range(10)})
    schedule.retrain(project=project)
    run_jobs()
    for order in listing.ORDERS:
        found = every_page(api(reviewer), order=order)
        keys = [card[order.strip("-").replace("score", "p_defective")] for card in found]
        assert len(found) == len({card["id"] for card in found}) == 30
        assert keys == sorted(keys, reverse=order.startswith("-"))
    assert len(every_page(api(reviewer), prediction="defective")) == 7


@pytest.mark.parametrize(
    ("asked", "count"),
    [
        ({"view": "side"}, 9),
        ({"model": "van"}, 2),
        ({"view": "roof"}, 0),
        ({"label": "defective"}, 2),
        ({"label": "none", "view": "side"}, 3),
        ({"prediction": "none"}, 11),
    ],
)
def test_filters(stock, reviewer, api, asked, count):
    stock(9, labelled=6)
    stock(2, folder="van/rear", start=20)
    assert len(every_page(api(reviewer), **asked)) == count


def test_a_cursor_belongs_to_its_order(stock, reviewer, api):
    stock(2)
    after = api(reviewer).get(ITEMS, {"size": 1}).json()["next"]
    assert api(reviewer).get(ITEMS, {"order": "score", "after": after}).status_code == 400


def pad(item, start, stop):
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO projects_item
                   (project_id, path, scope_id, group_id, image_id, revision, side, stamp, label, skipped)
               SELECT project_id, 'side/pad' || n, scope_id, group_id, image_id, 1, side, '', '', false
               FROM projects_item, generate_series(%s::int, %s::int) n WHERE id = %s RETURNING id""",
            [start, stop - 1, item.pk],
        )
        ranking.enqueue([row[0] for row in cursor.fetchall()])
        cursor.execute("ANALYZE projects_item, review_queueentry")


def cost(action):
    """Queries sent and rows read, which unlike seconds do not depend on the machine."""

    def rows_read():
        with connection.cursor() as cursor:
            cursor.execute("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")
            return cursor.fetchone()[0]

    before = rows_read()
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries), rows_read() - before


def test_listing_labelling_and_importing_do_not_read_a_large_project(stock, bring, reviewer, api, signed_in):
    item, program, browser = stock(2)[0], api(reviewer), signed_in(reviewer)

    def work(start):
        assert len(program.get(ITEMS, {"size": 20}).json()["results"]) == 20
        assert browser.get("/projects/cars/renderings/gallery/").status_code == 200
        card = program.post("/api/v1/projects/cars/next/").json()
        assert program.post(f"/api/v1/items/{card['id']}/decisions/", {"label": "ok"}).status_code == 201
        assert bring(pictures.tiny_files(10, start=start)).added == 10

    pad(item, 0, 100)
    work(100)
    few_queries, _ = cost(lambda: work(200))
    pad(item, 100, 20_000)
    queries, rows = cost(lambda: work(300))
    # A gallery page with no labelled image on it needs one fewer, for its notes.
    assert few_queries - 1 <= queries <= few_queries
    assert rows < 10_000
