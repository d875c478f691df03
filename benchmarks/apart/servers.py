"""PostgreSQL, Redis and SeaweedFS on loopback, each with a folder, a password and ports of its own."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from benchmarks.faults.installation import until
from reviewapp.server import initdb, postgres
from reviewapp.server.address import Address

HOST, BUCKET = "127.0.0.1", "walkaround"
WEED_PARTS = ("s3", "master", "volume", "filer")
# SeaweedFS takes a second port for each part, this much higher.
GRPC_OFFSET = 10_000
STOPPING_SECONDS = 5


@dataclass(frozen=True)
class Ports:
    web: int
    database: int
    redis: int
    weed: list[int]

    @classmethod
    def starting_at(cls, first: int) -> "Ports":
        """Once all are known to be free, so that the run can reach no server but its own."""
        weed = list(range(first + 3, first + 3 + len(WEED_PARTS)))
        for port in [first, first + 1, first + 2, *weed, *(port + GRPC_OFFSET for port in weed)]:
            Address.free(HOST, port)
        return cls(first, first + 1, first + 2, weed)


@contextmanager
def stopping(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOPPING_SECONDS)
        process.kill()
        process.wait()


@contextmanager
def running(folder: Path, ports: Ports, weed: str) -> Iterator[dict[str, str]]:
    """Yields the environment that every machine gets."""
    password = secrets.token_hex()
    shared = {
        "DATABASE_URL": f"postgres://{initdb.ROLE}:{password}@{HOST}:{ports.database}/{initdb.DATABASE}",
        "CELERY_BROKER_URL": f"redis://:{password}@{HOST}:{ports.redis}/0",
        "WALKAROUND_SECRET_KEY": secrets.token_urlsafe(48),
        "WALKAROUND_S3_BUCKET": BUCKET,
        "WALKAROUND_JSON_LOGS": "1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{ports.weed[0]}",
        "AWS_ACCESS_KEY_ID": "walkaround",
        "AWS_SECRET_ACCESS_KEY": password,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with ExitStack() as stack:
        log = stack.enter_context((folder / "servers.log").open("wb"))

        def start(*command: object, **options: object) -> None:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)  # type: ignore[call-overload]
            stack.enter_context(stopping(process))

        (objects := folder / "s3").mkdir()
        start(
            *(weed, "server", "-s3", f"-dir={objects}", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *(f"-{part}.port={port}" for part, port in zip(WEED_PARTS, ports.weed, strict=True)),
            *("-s3.port.iceberg=0", "-master.volumeSizeLimitMB=200", "-master.telemetry=false"),
            env={name: value for name, value in shared.items() if name.startswith("AWS_")},
        )
        (settings := folder / "redis.conf").write_text(f'requirepass {password}\nsave ""\n')
        start("redis-server", settings, "--bind", HOST, "--port", ports.redis, "--dir", folder)

        initdb.create_cluster(cluster := folder / "postgres", password)
        (cluster / "pg_hba.conf").write_text(f"host all {initdb.ROLE} {HOST}/32 scram-sha-256\n")
        with postgres.handed_over(cluster) as (descriptor, path):
            program, options = postgres.programs() / "postgres", postgres.process_options()
            start(program, "-D", path, "-h", HOST, "-p", ports.database, pass_fds=[descriptor], **options)
        until("PostgreSQL", lambda: _accepts(shared["DATABASE_URL"]))
        yield shared


def _accepts(url: str) -> bool:
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False


def make_bucket(shared: dict[str, str]) -> bool:
    client = boto3.client(
        "s3",
        endpoint_url=shared["AWS_ENDPOINT_URL"],
        aws_access_key_id=shared["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=shared["AWS_SECRET_ACCESS_KEY"],
        region_name=shared["AWS_DEFAULT_REGION"],
        config=Config(proxies={}),
    )
    with suppress(BotoCoreError, ClientError):
        return bool(client.create_bucket(Bucket=BUCKET))
    return False
