"""A workflow that is added by settings alone gets the whole loop, and the core's pages."""

import csv
from copy import deepcopy
from importlib import reload
from pathlib import Path

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.test import override_settings
from django.urls import clear_url_caches, reverse
from PIL import Image

from reviewapp import urls
from reviewapp.base.refusals import Refused
from reviewapp.projects.models import Project, Role
from reviewapp.projects.workflow import Workflow, all_workflows
from reviewapp.review import second_reviews
from tests import pictures

DARK, LIGHT = range(20, 30), range(200, 210)
PHOTOS = {f"{n}.png": pictures.encoded(Image.new("RGB", (32, 24), (n, n, n))) for n in (*DARK, *LIGHT)}


def truth(path):
    return "dark" if int(Path(path).stem) in DARK else "light"


def restart():
    all_workflows.cache_clear()
    reload(urls)
    clear_url_caches()


@pytest.fixture
def project(db):
    # The URLs are first loaded without the toy, so that no API choices or help texts keep it afterwards.
    restart()
    templates = deepcopy(settings.TEMPLATES)
    templates[0]["DIRS"].append(Path(__file__).parent / "templates")
    with override_settings(WORKFLOWS=[*settings.WORKFLOWS, "tests.toy.workflow.Toy"], TEMPLATES=templates):
        restart()
        yield Project.objects.create(slug="photos", name="Photos", kind="toy", salt="tests", retrain_every=0)
    restart()


def test_it_imports_reviews_trains_and_exports(project, reviewer, owner, signed_in, run_jobs, tmp_path):
    call_command("import", "toy", "photos", pictures.write(tmp_path / "photos", PHOTOS))
    assert project.items.count() == 20
    with pytest.raises(CommandError, match="needs a dark and a light photo"):
        call_command("train", "photos")

    browser = signed_in(reviewer)
    for _ in range(16):
        item = browser.get("/projects/photos/sort/").context["item"]
        browser.post("/projects/photos/sort/", {"item": item.pk, "label": truth(item.path)})
    call_command("train", "photos")
    assert "Version 1" in signed_in(owner).get(reverse("models", args=["photos"])).text

    # This one is scored by the version as it is loaded from storage.
    later = {"150.png": pictures.encoded(Image.new("RGB", (32, 24), (150, 150, 150)))}
    call_command("import", "toy", "photos", pictures.write(tmp_path / "later", later))
    call_command("export", "photos", out=tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert {row["file"]: row["prediction"] for row in rows} == {path: truth(path) for path in PHOTOS | later}
    assert sum(row["label"] == truth(row["file"]) for row in rows) == 16


@pytest.mark.parametrize(
    "page",
    [
        "project",
        "models",
        "team",
        "disagreements",
        "import",
        "watches",
        "settings",
        "webhooks",
        "project_log",
    ],
)
def test_the_cores_pages_open(project, bring, owner, signed_in, page):
    bring(PHOTOS)
    response = signed_in(owner).get(reverse(page, args=["photos"]), follow=True)
    assert response.status_code == 200
    assert 'href="/projects/photos/sort/"' in response.text


def test_a_client_who_may_not_review_can_open_the_project(project, person, signed_in):
    response = signed_in(person("client", Role.CLIENT)).get("/projects/photos/", follow=True)
    assert (response.status_code, response.request["PATH_INFO"]) == (200, reverse("models", args=["photos"]))


def test_a_disagreement_is_shown_with_its_image(project, bring, reviewer, teammate, owner, api, signed_in):
    second_reviews.set_share(project=project, share=100)
    bring({"20.png": PHOTOS["20.png"]})
    for user, label in ((reviewer, "dark"), (teammate, "light")):
        card = api(user).post("/api/v1/projects/photos/next/").json()
        assert api(user).post(f"/api/v1/items/{card['id']}/decisions/", {"label": label}).status_code == 201
    page = signed_in(owner).get(reverse("disagreements", args=["photos"])).text
    assert 'class="tag dark"' in page
    assert 'class="tag light"' in page
    assert project.items.get().image.sha256 in page


def test_the_default_importer_reads_labels_and_reports_the_rows_it_cannot_use(project, bring):
    rows = "file,label\n20.png,dark\n21.png,grey\n22.png,dark\n22.png,light\n23.png,\nnone.png,dark\n"
    report = bring(PHOTOS, labels=rows)
    assert dict(project.items.exclude(label="").values_list("path", "label")) == {"20.png": "dark"}
    cases = [note.rpartition("): ")[2] for note in report.notes]
    assert cases == ["line 7, none.png", "line 3, 21.png", "22.png"]


def test_the_default_importer_refuses_what_it_would_ignore(project, bring):
    with pytest.raises(Refused, match="no pattern"):
        bring(PHOTOS, pattern="{name}")


def test_a_workflow_is_told_which_members_it_lacks():
    class Unfinished(Workflow):
        kind, title, labels, urls = "unfinished", "Unfinished", ("yes",), "nowhere"

    with pytest.raises(ImproperlyConfigured, match="must set: review_tab, engine"):
        Unfinished()


def test_an_import_is_undone(project, bring, owner, api, run_jobs):
    bring(PHOTOS, labels="file,label\n20.png,dark\n")
    api(owner).post(f"/api/v1/projects/photos/past-imports/{project.imports.get().pk}/undo/")
    assert [job.state for job in run_jobs("undo")] == ["done"]
    assert not project.images.exists()
