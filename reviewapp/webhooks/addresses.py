"""Where a webhook may go: to the public internet, and to the networks that the operator lists."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
from django.conf import settings

from reviewapp.base.refusals import Refused

Address = IPv4Address | IPv6Address

# IPv4-mapped and NAT64 addresses lead to the IPv4 address in their last four bytes.
_WRAPPERS = [ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96")]
_UNICAST_V6 = ip_network("2000::/3")
# Not public, though some versions of Python call them global: protocol assignments, 6to4 and its relays,
# documentation, and Azure's address for the host of a virtual machine.
_SPECIAL = list(
    map(ip_network, ["192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32"])
)


def checked(text: str) -> tuple[httpx2.URL, list[str]]:
    """The URL and its host's addresses, all of them allowed. Connect to these, never to the name."""
    url = _parsed(text)
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Refused("The host name could not be looked up.") from error
    addresses = list(dict.fromkeys(str(place[0]) for *_, place in found))
    for address in (_unwrapped(ip_address(address)) for address in addresses):
        if any(address in network for network in settings.WEBHOOK_NETWORKS):
            continue
        if not _is_public(address):
            raise Refused(
                "This is a private address. "
                "Whoever runs Walkaround can allow its network in WALKAROUND_WEBHOOK_NETWORKS."
            )
        if url.scheme != "https":
            raise Refused("An address on the internet must start with https://.")
    return url, addresses


def _parsed(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Refused("This is not a valid address.") from error
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise Refused("Give a whole address, starting with https://.")
    if url.port is not None and not 0 < url.port < 2**16:
        raise Refused("A port is a number from 1 to 65535.")
    if url.userinfo:
        raise Refused("Leave the name and password out. The signature shows the receiver who is calling.")
    return url


def _unwrapped(address: Address) -> Address:
    wrapped = any(address in network for network in _WRAPPERS)
    return IPv4Address(address.packed[-4:]) if wrapped else address


def _is_public(address: Address) -> bool:
    unicast = address in _UNICAST_V6 if address.version == 6 else not address.is_multicast
    return unicast and address.is_global and not any(address in network for network in _SPECIAL)
