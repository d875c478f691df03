"""From imported options to the cause on a fault's page, with the real learner."""

import csv
from io import StringIO

from playwright.sync_api import expect

from reviewapp.renderings.demo import synthetic
from reviewapp.review import schedule
from tests import pictures

PAGES = "/projects/cars/renderings"
CAUSE = f"{synthetic.PLANTED_OPTION} = {synthetic.PLANTED_VALUE}"


def test_the_option_behind_a_fault_is_named_from_imported_options(project, bring, run_jobs, reviewer, browse):
    cars = {f"side/{car.configuration}.png": car for car in synthetic.renderings(90, seed=0, views=["side"])}
    options = StringIO()
    table = csv.DictWriter(options, ["configuration", *synthetic.OPTIONS])
    table.writeheader()
    table.writerows({"configuration": car.configuration, **car.options} for car in cars.values())
    labels = "".join(f"{path},{'defective' if cars[path].fault else 'ok'}\n" for path in list(cars)[:45])
    files = {path: pictures.encoded(car.image) for path, car in cars.items()}
    bring(files, labels=f"file,label\n{labels}", options=options.getvalue())
    schedule.retrain(project=project)
    assert {job.error for job in run_jobs("train")} == {""}

    page = browse(reviewer, f"{PAGES}/inbox/")
    page.locator(".summary").first.click()
    expect(page.locator("main")).to_contain_text(CAUSE)
    page.locator("[name=name]").fill("Black bumper")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“Black bumper”")
    confirmed = project.faults.get().findings.values_list("item__path", flat=True)
    assert {cars[path].fault for path in confirmed} == {synthetic.PLANTED_FAULT}
    page.goto(f"{PAGES}/sign-off/")
    expect(page.locator(".entry")).to_contain_text(CAUSE)
