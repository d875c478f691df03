"""A small project of drawn cars on file, and one verification of each kind that a moderator meets."""

from functools import partial

from django.core.files.uploadedfile import SimpleUploadedFile

from ml.progress import silent
from reviewapp.imports.importer import import_demo
from reviewapp.imports.plan import Attachment
from reviewapp.projects import demo, lifecycle
from reviewapp.vehicles.demo import synthetic
from reviewapp.vehicles.services import submitting

SLUG = demo.slug("vehicles")
ON_FILE = {"red": "KR 482 TN", "blue": "WA 731 XP", "green": "HM 265 BE", "yellow": "ZT 904 LC"}
# Vehicle, driver and photo.
REQUESTS = [
    ("V-1", "D-1", partial(synthetic.photo, "red", ON_FILE["red"], shot=2)),
    ("V-2", "D-2", partial(synthetic.photo, "blue", "WA 737 XP", shot=2)),
    ("V-3", "D-3", partial(synthetic.photo, "plum", ON_FILE["green"], shot=2)),
    ("V-4", "D-4", partial(synthetic.photo, "yellow", ON_FILE["yellow"], shot=2, blur=7)),
    ("V-4", "D-4", partial(synthetic.photo, "yellow", ON_FILE["yellow"], shot=1)),
    ("V-5", "D-5", partial(synthetic.photo, "teal", "NF 358 RA", shot=1)),
    ("V-6", "D-6", partial(synthetic.photo, "red", ON_FILE["red"], shot=3)),
]


def add() -> None:
    project = lifecycle.draft(kind="vehicles", slug=SLUG, name="Demo: synthetic vehicles")
    if project.pk and project.verifications.filter(key=f"demo-{len(REQUESTS) - 1}").exists():
        return
    numbered = list(enumerate(ON_FILE.items(), 1))
    images = {f"V-{n}.jpg": partial(synthetic.photo, *car, shot=1) for n, car in numbered}
    rows = "".join(f"V-{n}.jpg,V-{n},D-{n},{plate}\n" for n, (_, plate) in numbered)
    table = Attachment("vehicles.csv", f"file,vehicle,driver,plate\n{rows}".encode())
    import_demo(project, images, silent, options=table)
    for number, (vehicle, driver, draw) in enumerate(REQUESTS):
        photo = submitting.received(SimpleUploadedFile("photo.jpg", draw()))
        submitting.submit(project=project, photo=photo, vehicle=vehicle, driver=driver, key=f"demo-{number}")
