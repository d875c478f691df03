"""A small project of drawn claims. Some come with masks, so that a first model trains by itself."""

import json
import zipfile
from collections.abc import Sequence
from functools import partial
from io import BytesIO

from ml.progress import silent
from reviewapp.claims.demo import synthetic
from reviewapp.images.encoding import encode
from reviewapp.imports.importer import import_demo
from reviewapp.imports.plan import Attachment
from reviewapp.projects import demo, lifecycle
from reviewapp.review.models import Source

SLUG = demo.slug("claims")
CLAIMS = 16
LABELLED_PHOTOS = 16
# Damage is numbered after the parts.
DAMAGE_FROM = 100


def masks(photos: Sequence[synthetic.SyntheticPhoto]) -> bytes:
    """A zip of PNG masks, as an import takes it."""
    named = [(v, name, "parts") for v, name in synthetic.PARTS.items()]
    named += [(DAMAGE_FROM + v, name, "damage") for v, name in synthetic.DAMAGE.items()]
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "classes.json", json.dumps([{"id": v, "name": n, "supercategory": s} for v, n, s in named])
        )
        for photo in photos:
            damage = (photo.damage + DAMAGE_FROM) * (photo.damage > 0)
            for suffix, mask in (("png", photo.parts), ("damage.png", damage)):
                archive.writestr(f"{photo.claim}/{photo.name}.{suffix}", encode(mask, "PNG"))
    return file.getvalue()


def add() -> None:
    project = lifecycle.draft(kind="claims", slug=SLUG, name="Demo: synthetic claims")
    # The masks are stored last, and all at once.
    if project.pk and project.decisions.filter(source=Source.IMPORTED).exists():
        return
    photos = list(synthetic.claims(CLAIMS, seed=0))
    images = {f"{photo.claim}/{photo.name}": partial(encode, photo.image, "JPEG") for photo in photos}
    import_demo(project, images, silent, labels=Attachment("masks.zip", masks(photos[:LABELLED_PHOTOS])))
