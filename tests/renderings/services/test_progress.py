from io import BytesIO

import numpy as np
from django.core.management import call_command
from PIL import Image
from playwright.sync_api import expect

from ml.renderings.audit import FORWARDED
from reviewapp.renderings.services import audits, faults, metrics, progress
from reviewapp.renderings.services import pictures as drawn
from reviewapp.renderings.services.grids import Ticked
from reviewapp.review import decisions
from reviewapp.review.models import Prediction
from tests import pictures

API = "/api/v1/projects/cars"
PAGES = "/projects/cars/renderings"


def label_next(client, count, **selection):
    seen = []
    for _ in range(count):
        seen.append(card := client.post(f"{API}/next/", selection).json())
        sent = {"label": pictures.truth(card["file"]), "duration_ms": 3000}
        client.post(f"/api/v1/items/{card['id']}/decisions/", sent)
    return seen


def test_one_in_ten_is_a_held_out_image_shown_without_the_models_opinion(project, trained, api, reviewer):
    seen = label_next(api(reviewer), 30)
    blind = [card for card in seen if card["chosen_by"] == "audit"]
    assert len(blind) == 3
    assert {project.items.get(pk=card["id"]).split for card in blind} == {"held_out"}
    hints = ["prediction", "p_defective", "uncertainty", "opinion", "heat_url", "box"]
    assert all((card[hint] is None) == (card in blind) for card in seen for hint in hints)


def test_figures_wait_for_spot_checks_and_then_come_with_intervals(
    project, trained, api, reviewer, signed_in
):
    assert "more spot checks needed" in signed_in(reviewer).get(f"{PAGES}/").text
    label_next(api(reviewer), 25, audit_only=True)
    (car,) = progress.by_car_model(project)
    assert [(f.name, f.value, f.low < 1) for f in car.evidence.figures] == [
        (name, 1, True) for name in ("Recall", "Precision", "F2")
    ]
    assert (car.unfound.value, car.unfound.high > 0, car.time) == (0, True, "75 s")
    assert ">side</text>" in signed_in(reviewer).get(f"{PAGES}/curve.svg").text


def test_labelling_only_the_defects_among_held_out_images_gives_no_figure(project, trained, reviewer):
    for item in project.items.filter(split="held_out", path__contains="bad"):
        decisions.record(item=item, reviewer=reviewer, label="defective")
    (car,) = progress.by_car_model(project)
    assert car.evidence.missing


def test_hints_comparison_and_other_views_are_one_key_each(project, trained, bring, reviewer, browse):
    item, reference = trained[33], trained[1]
    bring({item.path.replace("side", "front"): pictures.tiny(5000)})
    details = {**Prediction.objects.get(item=item).details, "nearest_ok": reference.image.sha256}
    Prediction.objects.filter(item=item).update(details=details)
    page = browse(reviewer, f"{PAGES}/{item.pk}/")
    expect(page.locator("#heat")).to_be_visible()
    expect(page.locator("#box rect").first).to_have_attribute("width", "50%")
    page.keyboard.press("h")
    expect(page.locator("#heat")).to_be_hidden()

    page.keyboard.down(" ")
    expect(page.locator(f"img[src*='{reference.image.sha256}']")).to_be_visible()
    expect(page.get_by_role("button", name="1 Ok")).to_be_disabled()
    page.keyboard.up(" ")
    expect(page.locator("#nearest-ok")).to_be_hidden()
    page.keyboard.press("v")
    expect(page.locator("#others figcaption")).to_have_text(["side (this one)", "front"])


def test_heat_maps_export_grey_at_each_images_size(project, trained, tmp_path):
    heat = np.zeros((3, 4), np.uint8)
    heat[0, 3] = 200
    Prediction.objects.filter(item=trained[0]).update(heat=pictures.encoded(Image.fromarray(heat)))
    call_command("export", "cars", format="heatmaps", out=tmp_path)
    assert len(list(tmp_path.glob("side/*.png"))) == 300
    written = Image.open(tmp_path / f"{trained[0].path}.png")
    assert (written.mode, written.size) == ("L", (32, 24))
    assert (written.getpixel((31, 0)), written.getpixel((0, 23))) == (200, 0)


def test_cold_parts_of_a_heat_map_are_see_through():
    heat = pictures.encoded(Image.fromarray(np.array([[0, 255]], np.uint8)))
    alpha = np.array(Image.open(BytesIO(drawn.overlay(heat))).convert("RGBA"))[0, :, 3]
    assert alpha[0] == 0 < alpha[1] < 255


def test_confirming_a_pile_adds_nothing_to_the_sample(project, trained, api, reviewer):
    label_next(api(reviewer), 8, audit_only=True)
    version = project.scopes.get().active_version
    before = metrics.samples([version])[version.pk][FORWARDED]
    frame = version.audit_frame
    keys = np.frombuffer(frame.keys, ">i8")[: frame.strata[FORWARDED]["held_out"]]
    *defects, _ = (divmod(key, audits.REVISIONS) for key in keys.tolist())
    faults.confirm(project=project, reviewer=reviewer, ticked=Ticked(dict(defects)), name="Red door", note="")
    after = metrics.samples([version])[version.pk][FORWARDED]
    assert after.waiting == 1 < before.waiting
    assert after.sampled == before.sampled > 0


def test_a_defect_that_is_held_back_as_unfamiliar_does_not_count_as_forwarded():
    both = [Prediction(label="defective", score=0.9, unfamiliar=strange) for strange in (False, True)]
    assert audits.forwarded(both).tolist() == [True, False]
