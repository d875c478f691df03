"""The real server, workers, broker and learner, from the first start to a re-ranked queue."""

import re

import psycopg
import pytest
from django.conf import settings
from playwright.sync_api import expect

from reviewapp.base.postgres.cluster import Cluster
from reviewapp.renderings.demo import synthetic
from tests import pictures
from tests.server.conftest import Installation

PASSWORD = "eleven green wheels"


@pytest.fixture
def site(tmp_path):
    installation = Installation(tmp_path / "home")
    installation.environment["WALKAROUND_WEIGHTS"] = str(settings.WEIGHTS_DIR)
    try:
        installation.serve()
        yield installation
    finally:
        installation.close()


@pytest.fixture
def database(site):
    with psycopg.connect(**Cluster(site.home).connection(), autocommit=True) as connection:
        yield connection


def test_labelling_and_retrain_re_rank_the_queue_though_the_worker_is_killed(
    site, database, new_page, tmp_path
):
    def value(query):
        return database.execute(query).fetchone()[0]

    drawn = synthetic.renderings(40, seed=0, defect_rate=0.5, size=(320, 180), views=synthetic.VIEWS[:1])
    cars = {f"{car.view}/{car.configuration}.png": car for car in drawn}
    folder = pictures.write(
        tmp_path / "cars", {path: pictures.encoded(car.image) for path, car in cars.items()}
    )
    assert site.run("import", "renderings", "cars", folder).returncode == 0

    page = new_page(f"http://127.0.0.1:{site.port}")
    page.goto(re.search(r"/welcome/\S+", site.output.read_text())[0])
    for field, text in {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}.items():
        page.fill(f"[name={field}]", text)
    page.get_by_role("button", name="Save and sign in").click()
    page.wait_for_url("/")

    page.goto("/projects/cars/renderings/label/")
    shown, name = "", page.locator("#file")
    for _ in range(26):
        expect(name).to_have_text(re.compile(rf"^(?!{re.escape(shown)}$).+"))
        shown = name.text_content()
        page.keyboard.press("2" if cars[shown].fault else "1")
    expect(page.locator("#counts")).to_have_text("26 of 40 labelled")
    site.wait_until(lambda: value("SELECT bool_and(state = 'done') FROM training_job"))
    first_ranking = value("SELECT generation FROM projects_scope")

    page.goto("/projects/cars/models/")
    with database.transaction():
        # Holds training at the point where it would store its version, however fast the machine is.
        database.execute("LOCK training_modelversion IN SHARE MODE")
        page.get_by_role("button", name="Retrain").click()
        site.wait_until(lambda: value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        expect(page.locator("#activity progress")).to_be_visible()
        for worker in (workers := site.workers("long")):
            worker.kill()
        site.wait_until_gone(workers)
    # Spares the test the wait until the silence is long enough.
    database.execute("UPDATE training_job SET heartbeat_at = heartbeat_at - interval '1 hour'")

    site.wait_until(lambda: value("SELECT finished_at FROM training_job WHERE kind = 'train'"))
    expect(page.locator("main")).to_contain_text(re.compile("version 1, trained on .* is now active"))
    assert value("SELECT deaths FROM training_job WHERE kind = 'train'") == 1
    assert value("SELECT generation FROM projects_scope") != first_ranking
    assert value("SELECT count(*) FROM training_prediction") == 40
    asked = "FROM review_queueentry JOIN training_prediction USING (item_id) WHERE source = 'acquisition'"
    assert value(f"SELECT margin {asked} ORDER BY position") == value(f"SELECT min(margin) {asked}")
