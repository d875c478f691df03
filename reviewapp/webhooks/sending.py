"""One attempt at one delivery: signed as Standard Webhooks says, and sent to an address that was checked."""

import asyncio
import ssl
from dataclasses import dataclass
from functools import cache

import httpx2
import standardwebhooks
from django.utils import timezone

from reviewapp.base.refusals import Refused
from reviewapp.webhooks import addresses
from reviewapp.webhooks.models import Delivery, Webhook

# For the whole exchange, however slowly the receiver lets its bytes out.
SECONDS = 10
# Short enough to leave time for a host's next address.
CONNECT_SECONDS = 4


@dataclass(frozen=True)
class Outcome:
    reason: str
    # None when the receiver gave no answer.
    status: int | None = None

    @property
    def delivered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


def post(webhook: Webhook, delivery: Delivery) -> Outcome:
    """Only the status is kept of the answer: nothing that a receiver writes is stored or shown."""
    try:
        url, found = addresses.checked(webhook.url)
        status = asyncio.run(_exchange(url, found, _signed(webhook, delivery), delivery.body))
    except Refused as refusal:
        return Outcome(str(refusal))
    except TimeoutError:
        return Outcome(f"No answer within {SECONDS} seconds.")
    except (httpx2.HTTPError, OSError):
        return Outcome("The connection broke off, or the answer was not HTTP.")
    answer = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
    return Outcome(f"{answer}. Redirects are not followed." if 300 <= status < 400 else answer, status)


def _signed(webhook: Webhook, delivery: Delivery) -> dict[str, str]:
    now, message_id = timezone.now(), str(delivery.message_id)
    return {
        "Content-Type": "application/json",
        "User-Agent": "Walkaround",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(message_id, now, delivery.body),
    }


@cache
def _authorities() -> ssl.SSLContext:
    """The certificate authorities to trust: the system's, or those in SSL_CERT_FILE."""
    return httpx2.create_ssl_context()


async def _exchange(url: httpx2.URL, found: list[str], headers: dict[str, str], body: str) -> int:
    # A client would add proxies from the environment and read redirects; a bare transport does neither.
    transport = httpx2.AsyncHTTPTransport(verify=_authorities())
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}
    headers = {**headers, "Host": url.netloc.decode()}
    async with asyncio.timeout(SECONDS), transport:
        for address in found:
            request = httpx2.Request(
                "POST", url.copy_with(host=address), headers=headers, content=body, extensions=extensions
            )
            try:
                response = await transport.handle_async_request(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise Refused("Its certificate is expired, untrusted or for another name.") from error
                continue
            await response.aclose()
            return response.status_code
    raise Refused("No connection could be made.")
