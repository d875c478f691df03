import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from reviewapp.base.refusals import Refused
from reviewapp.webhooks import addresses, sending

# Never connected to: see `ours`.
PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"
PRIVATE = """
    127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1
    192.0.0.100 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] [fe80::1] [fc00::1] [fec0::1] [ff0e::1]
    [::ffff:127.0.0.1] [::ffff:100.64.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:a00:1::]
    [2001::1] receiver.test mixed.test
"""


def test_only_public_addresses_pass_however_they_are_written(names):
    names["mixed.test"] = [PUBLIC, "10.0.0.1"]
    for host in PRIVATE.split():
        with pytest.raises(Refused, match="private address"):
            addresses.checked(f"https://{host}/")
    for host in (PUBLIC, f"[{PUBLIC_V6}]", f"[64:ff9b::{PUBLIC}]"):
        assert addresses.checked(f"https://{host}/")


def test_the_operator_allows_one_network_and_no_other(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("10.1.0.0/16")]
    assert addresses.checked("http://10.1.2.3/")[1] == ["10.1.2.3"]
    for url, why in [("https://10.2.0.1/", "private"), (f"http://{PUBLIC}/", "must start with https")]:
        with pytest.raises(Refused, match=why):
            addresses.checked(url)


def test_a_name_that_has_turned_private_is_refused_when_sending(hook, receiver, send, settings):
    server = receiver()
    webhook, settings.WEBHOOK_NETWORKS = hook(server.url), []
    send()
    assert (server.got, "private address" in webhook.deliveries.get().reason) == ([], True)


def test_the_addresses_that_were_checked_are_tried_in_turn(hook, send, names, monkeypatch):
    names["out.test"], asked = [PUBLIC_V6, PUBLIC], []

    def answer(request):
        names["out.test"] = ["10.0.0.1"]
        asked.append((str(request.url), request.headers["Host"]))
        if len(asked) == 1:
            raise httpx2.ConnectError("No route")
        return httpx2.Response(200)

    monkeypatch.setattr(httpx2, "AsyncHTTPTransport", lambda **_: httpx2.MockTransport(answer))
    webhook = hook("https://out.test:8443/in?a=1")
    send()
    assert asked == [(f"https://{host}:8443/in?a=1", "out.test:8443") for host in (f"[{PUBLIC_V6}]", PUBLIC)]
    assert webhook.deliveries.get().state == "done"


def test_neither_a_proxy_variable_nor_a_redirect_leads_elsewhere(hook, receiver, send, monkeypatch):
    server, proxy = receiver(307), receiver()
    for variable in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("no_proxy", "")
    webhook = hook(server.url)
    send()
    assert (len(server.got), proxy.got) == (1, [])
    assert webhook.deliveries.get().reason == "307 Temporary Redirect. Redirects are not followed."


def test_a_certificate_must_be_for_the_name(hook, receiver, send, names, tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=receiver.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("receiver.test")]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )
    file = tmp_path / "receiver.pem"
    file.write_bytes(certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setattr(sending, "_authorities", sending._authorities.__wrapped__)
    names["other.test"], port = ["127.0.0.1"], receiver(tls=tls).server_port
    right, wrong = hook(f"https://receiver.test:{port}/"), hook(f"https://other.test:{port}/")
    send()
    assert right.deliveries.get().state == "done"
    assert "certificate" in wrong.deliveries.get().reason
