"""A small project of drawn cars, so that a newcomer can label at once."""

import csv
from functools import partial
from io import StringIO

from ml.progress import silent
from reviewapp.images.encoding import encode
from reviewapp.imports.importer import import_demo
from reviewapp.imports.plan import Attachment
from reviewapp.projects import demo, lifecycle
from reviewapp.projects.models import Project
from reviewapp.renderings.demo import synthetic

SLUG = demo.slug("renderings")
CONFIGURATIONS = 150


def add() -> None:
    project = lifecycle.draft(kind="renderings", slug=SLUG, name="Demo: synthetic renderings")
    # Options are stored last, so a project that has them is complete.
    if Project.objects.filter(slug=SLUG, groups__details__has_key="paint").exists():
        return
    project.retrain_every = 20
    images, table = {}, StringIO()
    writer = csv.DictWriter(table, ["configuration", *synthetic.OPTIONS])
    writer.writeheader()
    for car in synthetic.renderings(CONFIGURATIONS, seed=0):
        path = f"Synthetic/{car.view}/{car.configuration}.jpg"
        images[path] = partial(encode, car.image, "JPEG", quality=92)
        writer.writerow({"configuration": car.configuration, **car.options})
    import_demo(project, images, silent, options=Attachment("options.csv", table.getvalue().encode()))
