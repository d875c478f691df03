import subprocess

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from benchmarks.apart import servers
from benchmarks.faults.installation import until
from reviewapp.jobs import celery
from reviewapp.server.address import Address

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def encrypted(need, tmp_path_factory):
    """The port of a Redis with a self-signed certificate for 127.0.0.1, and that certificate."""
    need("redis-server")
    folder, address = tmp_path_factory.mktemp("redis"), Address.free(servers.HOST, servers.Ports.free().redis)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
    command = [need("openssl"), *request.split(), "-keyout", "key.pem", "-out", "ca.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    tls = [f"tls-port {address.port}", "tls-cert-file ca.pem", "tls-key-file key.pem", "tls-auth-clients no"]
    with servers.redis(folder, "port 0", *tls):
        until("Redis", address.answers)
        yield address.port, folder / "ca.pem"


@pytest.fixture
def send(settings, monkeypatch):
    def to(url):
        settings.BROKER_URL = url
        monkeypatch.setenv("CELERY_BROKER_URL", url)
        app = Celery(set_as_current=False)
        app.add_defaults(celery.configuration)
        with app.connection_for_write() as broker:
            app.send_task(celery.WAKE, args=["quick"], queue="quick", connection=broker)
            return broker.default_channel.client.llen("quick")

    return to


def test_a_private_authority_is_trusted_once_it_is_named(encrypted, send):
    port, authority = encrypted
    assert send(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}") == 1


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("rediss://127.0.0.1:{}/0", "self.signed certificate"),
        ("rediss://localhost:{}/0?ssl_ca_certs={}", "Hostname mismatch"),
    ],
)
def test_an_unknown_authority_or_another_host_name_is_refused(encrypted, send, url, reason):
    with pytest.raises(OperationalError, match=reason):
        send(url.format(*encrypted))
