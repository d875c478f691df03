import socket
from ipaddress import ip_address
from types import SimpleNamespace

import psutil
import pytest

from reviewapp.base.errors import SetupError
from reviewapp.server.address import Address


@pytest.fixture
def office_machine(monkeypatch):
    ips = ["127.0.0.1", "192.0.2.7", "2001:db8::7", "fe80::7%eth0"]
    card = [
        SimpleNamespace(address=ip, family=socket.AF_INET6 if ":" in ip else socket.AF_INET) for ip in ips
    ]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"eth0": card})
    monkeypatch.setattr(socket, "gethostname", lambda: "qa")
    monkeypatch.setattr(socket, "getfqdn", lambda: "qa.example.com")


def test_on_the_network_the_machines_own_names_are_accepted(office_machine):
    address = Address("0.0.0.0", ip_address("0.0.0.0"), 8000)
    assert {"qa", "qa.example.com", "192.0.2.7", "[2001:db8::7]"} <= set(address.host_names())
    assert address.url == "http://127.0.0.1:8000"
    assert address.network_urls() == ["http://qa:8000", "http://192.0.2.7:8000"]


def test_on_loopback_they_are_not(office_machine):
    address = Address("::1", ip_address("::1"), 8000)
    assert address.host_names() == ["[::1]"]
    assert address.url == "http://[::1]:8000"
    assert address.network_urls() == []


@pytest.mark.parametrize(
    ("host", "port", "message"), [("127.0.0.1", 70000, "1 to 65535"), ("a..b", 8000, "not an address")]
)
def test_an_impossible_address_is_refused(host, port, message):
    with pytest.raises(SetupError, match=message):
        Address.free(host, port)
