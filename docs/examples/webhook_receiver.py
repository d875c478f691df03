"""Receives Walkaround's webhooks: WEBHOOK_SECRET=whsec_... python webhook_receiver.py 9000"""

import os
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BYTES = 100_000


def receiver(port: int, secret: str, act: Callable[[dict[str, Any]], None]) -> HTTPServer:
    # Keep these ids in your database, in the transaction that acts on the message.
    seen: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), MAX_BYTES))
            try:
                message = Webhook(secret).verify(body, dict(self.headers))
            except WebhookVerificationError:
                self.send_error(401)
                return
            if self.headers["webhook-id"] not in seen:
                act(message)
                seen.add(self.headers["webhook-id"])
            self.send_response(204)
            self.end_headers()

    return HTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    receiver(int(sys.argv[1]), os.environ["WEBHOOK_SECRET"], print).serve_forever()
