"""Where the web server listens, and the names by which people reach it."""

import errno
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

import psutil

from reviewapp.base.errors import SetupError


@dataclass(frozen=True)
class Address:
    host: str
    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def free(cls, host: str, port: int) -> "Address":
        """The address, once it is known that this machine can listen there."""
        if not 0 < port < 2**16:
            raise SetupError(f"A port is a number from 1 to 65535, not {port}.")
        try:
            # IPv4 sorts first, so `localhost` is the same here as the default host.
            family, *_, place = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
            socket.create_server(place, family=family).close()
        except (OSError, UnicodeError) as error:
            code = getattr(error, "errno", None)
            if code == errno.EADDRINUSE:
                raise SetupError(f"Port {port} is in use. Choose another with --port.") from error
            if code == errno.EACCES:
                raise SetupError(f"Port {port} is reserved for root. Choose another with --port.") from error
            raise SetupError(
                f"{host!r} is not an address of this machine. Use --host 0.0.0.0 to listen on all of them."
            ) from error
        return cls(host, ip_address(place[0]), port)

    @property
    def bind(self) -> str:
        return f"{_bracketed(str(self.ip))}:{self.port}"

    @property
    def url(self) -> str:
        """The URL for a browser on this machine."""
        return f"http://{_bracketed(self._local_ip)}:{self.port}"

    def network_urls(self) -> list[str]:
        """What colleagues on other machines should open, if `url` does not work for them."""
        names = [socket.gethostname(), *_own_ips(socket.AF_INET)] if self.ip.is_unspecified else []
        return [f"http://{name}:{self.port}" for name in names]

    def host_names(self) -> list[str]:
        """The Host headers to accept. Any other could be a web page that has pointed its own name at us."""
        names = [self.host, self._local_ip]
        if not self.ip.is_loopback:
            name = socket.gethostname()
            names += [name, f"{name}.local", socket.getfqdn(), *_own_ips(socket.AF_INET, socket.AF_INET6)]
        return [_bracketed(name) for name in dict.fromkeys(names)]

    def answers(self) -> bool:
        try:
            socket.create_connection((self._local_ip, self.port), timeout=1).close()
        except OSError:
            return False
        return True

    @property
    def _local_ip(self) -> str:
        if self.ip.is_unspecified:
            return "127.0.0.1" if self.ip.version == 4 else "::1"
        return str(self.ip)


def _own_ips(*families: socket.AddressFamily) -> list[str]:
    cards = psutil.net_if_addrs().values()
    ips = [ip_address(entry.address) for card in cards for entry in card if entry.family in families]
    return [str(ip) for ip in ips if not (ip.is_loopback or ip.is_link_local)]


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
