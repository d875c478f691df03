"""Uses all three workflows with real models, and prints how often anything tried to leave the machine.

It runs in network and mount namespaces of its own, which have only a loopback device.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path

import httpx2

from reviewapp.server import cli
from tests.server.conftest import Installation

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def set_up_namespaces():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)


def attempts_to_leave():
    """The kernel counts each packet that has no route. A name server on loopback shows as a closed port."""
    lines = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {}
    for names, values in zip(lines[::2], lines[1::2], strict=True):
        counts |= {names[0] + name: value for name, value in zip(names, values, strict=True)}
    if (ipv6 := Path("/proc/net/snmp6")).exists():
        counts |= dict(line.split() for line in ipv6.read_text().splitlines())
    return sum(int(counts.get(name, 0)) for name in ("Ip:OutNoRoutes", "Ip6OutNoRoutes", "Udp:NoPorts"))


def command(*arguments):
    """Runs in this process, so that torch is loaded once and training can be cut short."""
    sys.argv = ["walkaround", *map(str, arguments)]
    with redirect_stdout(StringIO()) as output:
        cli.main()
    return output.getvalue()


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def train(folder):
    # These need Django, which the first command has set up.
    from ml.resynthesis import mistakes, novelty
    from ml.segments import train_loop
    from reviewapp.claims.demo import seed
    from reviewapp.claims.demo.synthetic import claims
    from reviewapp.renderings.demo.synthetic import renderings

    train_loop.POINTS, train_loop.steps_for, novelty.CROPS, mistakes.PIXELS = 256, lambda photos: 10, 2, 3000
    for module in (mistakes, novelty):
        module.HYPERPARAMETERS = replace(module.HYPERPARAMETERS, steps=2)

    rows = ["file,label"]
    for car in renderings(30, seed=0, defect_rate=0.5, views=["side"]):
        save(car.image, folder / f"renderings/side/{car.configuration}.png")
        rows.append(f"side/{car.configuration}.png,{'defective' if car.fault else 'ok'}")
    (folder / "labels.csv").write_text("\n".join(rows[:-1]))
    photos = list(claims(8, seed=0))[::2]
    for photo in photos:
        save(photo.image, folder / "claims" / photo.claim / photo.name)
    (folder / "masks.zip").write_bytes(seed.masks(photos[:-1]))
    for kind, labels in (("renderings", "labels.csv"), ("claims", "masks.zip")):
        command("import", kind, kind, folder / kind, "--labels", folder / labels)
        command("train", kind)
    command("export", "claims", "--format=heatmaps", "--out", folder / "heatmaps")


def review(app, token):
    from reviewapp.vehicles.demo.synthetic import photo

    app.serve()
    signed = {"Authorization": f"Bearer {token}"}
    api = httpx2.Client(base_url=f"http://127.0.0.1:{app.port}", headers=signed, timeout=None)

    def post(path, **body):
        return api.post(path, **body).raise_for_status().json()

    post("/api/v1/projects/vehicles/verifications/", files={"photo": photo("red", "KR 482 TN", shot=1)})
    app.wait_until(lambda: api.post("/api/v1/projects/vehicles/next/").status_code == 200)
    post(post("/api/v1/projects/claims/next/")["outline_url"], json={"points": [[0.5, 0.6, 1]]})
    for slug, label in (("renderings", "ok"), ("claims", "unusable"), ("vehicles", "rejected")):
        post(
            f"/api/v1/items/{post(f'/api/v1/projects/{slug}/next/')['id']}/decisions/", json={"label": label}
        )


def main(folder):
    set_up_namespaces()
    app = Installation(folder / "data")
    app.environment["WALKAROUND_WEIGHTS"] = os.environ["WALKAROUND_WEIGHTS"]
    os.environ["WALKAROUND_HOME"] = str(app.home)
    token = command("adduser", "admin", "--role=admin", "--token").split()[-1]
    command("addproject", "vehicles", "vehicles")
    train(folder)
    try:
        review(app, token)
    finally:
        app.close()
    command("backup", folder / "backup.zip")
    shared_memory = [str(path) for path in Path("/dev/shm").iterdir()]
    print(json.dumps({"attempts to leave": attempts_to_leave(), "left in shared memory": shared_memory}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
