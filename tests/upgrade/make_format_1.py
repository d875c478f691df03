"""make_format_1.py OUT: has the first release train three projects, and writes what it stores and predicts.

It runs with that commit's code on the path and an empty WALKAROUND_HOME, and so uses that commit's names.
Training is cut short, since the models have to be real but need not be good.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

OUT = Path(sys.argv[1])
CARS = {"red": "KR 482 TN", "blue": "WA 731 XP", "green": "HM 265 BE", "yellow": "ZT 904 LC"}


def released(name):
    return import_module(f"reviewapp.{name}")


def command(*arguments):
    sys.argv = ["walkaround", *map(str, arguments)]
    released("server.cli").main()


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=80)


def hurry():
    teaching = import_module("ml.segments.teaching")
    mistakes, novelty = import_module("ml.resynthesis.mistakes"), import_module("ml.resynthesis.novelty")
    teaching.steps_for = teaching.steps_for_damage = lambda *_: 40
    teaching.POINTS, novelty.CROPS, mistakes.PIXELS = 512, 2, 3000
    for module in (mistakes, novelty):
        module.PLAN = replace(module.PLAN, steps=4)


def train(folder):
    draw = released("renderings.synthetic").renderings
    *cars, new = draw(41, seed=0, defect_rate=0.4, size=(320, 80), views=["side"])
    save(new.image, OUT / "new/renderings/side/new.png")
    for car in cars:
        save(car.image, folder / f"renderings/side/{car.configuration}.png")
    rows = (f"side/{car.configuration}.png,{'defective' if car.fault else 'ok'}\n" for car in cars[:34])
    (folder / "labels.csv").write_text("file,label\n" + "".join(rows))
    command("import", "renderings", "renderings", folder / "renderings", "--labels", folder / "labels.csv")

    *photos, new = list(released("claims.synthetic").claims(7, seed=0))[::2]
    save(new.image, OUT / "new/claims/new" / new.name)
    for photo in photos:
        save(photo.image, folder / "claims" / photo.claim / photo.name)
    (folder / "masks.zip").write_bytes(released("claims.demo").masks(photos[:-1]))
    command("import", "claims", "claims", folder / "claims", "--labels", folder / "masks.zip")

    photo, rows = released("vehicles.synthetic").photo, ["file,plate,verdict"]
    for paint, plate in CARS.items():
        (folder / "vehicles" / paint).mkdir(parents=True)
        (folder / "vehicles" / paint / "reference.jpg").write_bytes(photo(paint, plate, shot=1))
        (folder / "vehicles" / paint / "later.jpg").write_bytes(photo(paint, plate, shot=2))
        rows += [f"{paint}/reference.jpg,{plate},", f"{paint}/later.jpg,{plate},approved"]
    (folder / "verdicts.csv").write_text("\n".join(rows))
    (OUT / "new/verification.jpg").write_bytes(photo("red", CARS["red"], shot=3))
    command("import", "vehicles", "vehicles", folder / "vehicles", "--labels", folder / "verdicts.csv")
    for slug in ("renderings", "claims", "vehicles"):
        command("train", slug)


def call(method, path, **body):
    from rest_framework.test import APIClient

    with released("server.database").available():
        client = APIClient(HTTP_HOST="127.0.0.1")
        client.force_authenticate(released("accounts.models").User.objects.get())
        answer = getattr(client, method)(f"/api/v1/{path}", body)
        assert answer.status_code < 300, answer.content
        while job := released("training.models").Job.objects.filter(state="queued").first():
            released("training.terminal").see_through(job, lambda *_: None)
    return answer.content and answer.json()


def export(folder):
    folder.mkdir()
    for slug, format in (("renderings", "csv"), ("claims", "csv"), ("claims", "coco"), ("vehicles", "csv")):
        command("export", slug, "--format", format, "--out", folder / f"{slug}.{format}")


def main():
    command("adduser", "admin", "--role=admin")
    hurry()
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder))
    newest = max(version["id"] for version in call("get", "projects/vehicles/versions/"))
    call("post", f"projects/vehicles/versions/{newest}/activate/")
    decided = call("post", "projects/renderings/next/")["id"]
    call("post", f"items/{decided}/decisions/", label="defective", note="No mirror.")
    export(OUT / "exports")
    command("backup", OUT / "backup.zip")
    # Between commands the database is stopped, so its files can be copied. They must keep their owner.
    subprocess.run(["cp", "-Rp", os.environ["WALKAROUND_HOME"], OUT / "home"], check=True)

    # What these versions make of images that are not in the backup.
    for slug in ("renderings", "claims"):
        command("import", slug, slug, OUT / "new" / slug)
    with (OUT / "new/verification.jpg").open("rb") as photo:
        sent = call("post", "projects/vehicles/verifications/", photo=photo, vehicle="KR482TN")
    verification = call("get", f"projects/vehicles/verifications/{sent['id']}/")
    (OUT / "predictions").mkdir()
    (OUT / "predictions/verification.json").write_text(json.dumps(verification, indent=1))
    command("export", "renderings", "--format=csv", "--out", OUT / "predictions/renderings.csv")
    command("export", "claims", "--format=coco", "--source=raw", "--out", OUT / "predictions/claims.coco")


if __name__ == "__main__":
    main()
