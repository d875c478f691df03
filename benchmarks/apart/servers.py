"""PostgreSQL, Redis and SeaweedFS on loopback, each with a folder, a password and ports of its own."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from benchmarks.faults.installation import until
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries, initdb
from reviewapp.base.postgres.tether import CODE_ROOT
from reviewapp.server.address import Address

HOST = "127.0.0.1"
# Each is the name of a database and of a bucket. The second is for restoring into.
NAMES = MAIN, SPARE = "main", "spare"
# Where scripts/setup.sh puts what it takes from conda-forge.
CONDA_PROGRAMS = CODE_ROOT / ".venv/services/bin"
WEED_PARTS = ("s3", "master", "volume", "filer")
# SeaweedFS takes a second port for each part, this much higher.
GRPC_OFFSET = 10_000
STOPPING_SECONDS = 5


def program(name: str) -> str:
    if found := shutil.which(name, path=os.pathsep.join([str(CONDA_PROGRAMS), *os.get_exec_path()])):
        return found
    raise SetupError(
        f"{name} is missing. `make test` installs it where it can: see docs/operations/install.md."
    )


@dataclass(frozen=True)
class Ports:
    web: int
    database: int
    redis: int
    weed: list[int]

    @classmethod
    def free(cls) -> "Ports":
        """All are known to be free, so that the run can reach no server but its own."""
        while True:
            # Below the ports that the system hands to outgoing connections.
            first = 20_000 + secrets.randbelow(2_000)
            weed = list(range(first + 3, first + 3 + len(WEED_PARTS)))
            with suppress(SetupError):
                for port in [first, first + 1, first + 2, *weed, *(port + GRPC_OFFSET for port in weed)]:
                    Address.free(HOST, port)
                return cls(first, first + 1, first + 2, weed)


@dataclass(frozen=True)
class Servers:
    ports: Ports
    password: str
    redis: subprocess.Popen[bytes]
    s3: subprocess.Popen[bytes]

    def environment(self, name: str = MAIN) -> dict[str, str]:
        """What every machine of one installation gets."""
        return {
            "DATABASE_URL": f"postgres://{initdb.ROLE}:{self.password}@{HOST}:{self.ports.database}/{name}",
            "CELERY_BROKER_URL": f"redis://:{self.password}@{HOST}:{self.ports.redis}/{NAMES.index(name)}",
            "WALKAROUND_SECRET_KEY": self.password,
            "WALKAROUND_S3_BUCKET": name,
            "WALKAROUND_JSON_LOGS": "1",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.ports.weed[0]}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **_credentials(self.password),
        }

    def bucket(self, name: str = MAIN) -> Any:
        shared = self.environment(name)
        session = boto3.Session(
            shared["AWS_ACCESS_KEY_ID"], self.password, None, shared["AWS_DEFAULT_REGION"]
        )
        s3 = session.resource("s3", endpoint_url=shared["AWS_ENDPOINT_URL"], config=Config(proxies={}))
        return s3.Bucket(name)

    def make_bucket(self, name: str = MAIN) -> None:
        def made() -> bool:
            with suppress(BotoCoreError, ClientError):
                return bool(self.bucket(name).create())
            return False

        until("the bucket", made)


def _credentials(password: str) -> dict[str, str]:
    return {"AWS_ACCESS_KEY_ID": "walkaround", "AWS_SECRET_ACCESS_KEY": password}


@contextmanager
def stopping(
    process: subprocess.Popen[bytes], seconds: float = STOPPING_SECONDS
) -> Iterator[subprocess.Popen[bytes]]:
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        process.kill()
        process.wait()


@contextmanager
def running(folder: Path) -> Iterator[Servers]:
    """The buckets are still to be made."""
    weed, ports, password = program("weed"), Ports.free(), secrets.token_hex()
    with (
        redis(folder, f"port {ports.redis}", f"requirepass {password}") as broker,
        _seaweedfs(weed, folder, ports.weed, password) as s3,
        _postgresql(folder, ports.database, password),
    ):
        yield Servers(ports, password, broker, s3)


def _start(folder: Path, *command: object, **options: Any) -> subprocess.Popen[bytes]:
    with (folder / "servers.log").open("ab") as log:
        return subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **{"cwd": folder, **options})


@contextmanager
def redis(folder: Path, *settings: str) -> Iterator[subprocess.Popen[bytes]]:
    (file := folder / "redis.conf").write_text("\n".join([f"bind {HOST}", 'save ""', *settings]))
    with stopping(_start(folder, program("redis-server"), file)) as process:
        yield process


@contextmanager
def _seaweedfs(weed: str, folder: Path, ports: list[int], password: str) -> Iterator[subprocess.Popen[bytes]]:
    (objects := folder / "s3").mkdir()
    command = [
        *(weed, "server", "-s3", f"-dir={objects}", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *(f"-{part}.port={port}" for part, port in zip(WEED_PARTS, ports, strict=True)),
        *("-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *("-master.volumeSizeLimitMB=200", "-volume.max=30", "-volume.minFreeSpace=100MiB"),
        *("-master.electionTimeout=1s", "-master.telemetry=false"),
    ]
    # It takes its time to stop, and holds nothing to keep.
    with stopping(_start(folder, *command, env=_credentials(password)), seconds=0) as process:
        yield process


@contextmanager
def _postgresql(folder: Path, port: int, password: str) -> Iterator[None]:
    """As on a managed server, the role owns neither database nor schema, and has a neighbour there."""
    initdb.create_cluster(cluster := folder / "postgres", password)
    initdb.as_superuser(cluster, "postgres", [f"CREATE DATABASE {name}" for name in NAMES])
    for name in NAMES:
        grants = [
            f"GRANT CREATE ON {what} TO {initdb.ROLE}" for what in (f"DATABASE {name}", "SCHEMA public")
        ]
        initdb.as_superuser(cluster, name, [*grants, "CREATE TABLE neighbour (id serial)"])
    (cluster / "pg_hba.conf").write_text(f"host all {initdb.ROLE} {HOST}/32 scram-sha-256\n")
    with binaries.handed_over(cluster) as (descriptor, path):
        command = [binaries.folder() / "postgres", "-D", path, "-h", HOST, "-p", port, "-k", ""]
        process = _start(folder, *command, pass_fds=[descriptor], **binaries.process_options())
    with stopping(process):
        until("PostgreSQL", lambda: _accepts(f"postgres://{initdb.ROLE}:{password}@{HOST}:{port}/{MAIN}"))
        yield


def _accepts(url: str) -> bool:
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False
