"""An OpenID provider on loopback that insists on the client's secret and on PKCE, and can be made to err."""

import hashlib
import json
import secrets
import time
from base64 import b64encode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "walkaround", "client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.published_key = self.signing_key = new_key()
        self.codes, self.profiles = {}, {}
        # Laid over the ID token's claims, and over the token endpoint's answer.
        self.wrong_claims, self.wrong_answer = {}, {}

    def authorize(self, address, subject, **profile):
        """What a person does at this address: sign on, or without a subject fail to. Returns the way back."""
        assert address.startswith(f"{self.url}/authorize?")
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex()
        assert (asked["client_id"], asked["code_challenge_method"]) == (CLIENT_ID, "S256")
        self.codes[code] = asked, subject, profile
        result = {"code": code} if subject else {"error": "access_denied"}
        return f"{asked['redirect_uri']}?{urlencode({**result, 'state': asked['state']})}"

    def tokens(self, sent, authorization):
        if authorization != f"Basic {b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}":
            return {"error": "invalid_client"}
        asked, subject, profile = self.codes.pop(sent["code"])
        challenge = urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).rstrip(b"=")
        if (challenge.decode(), sent["redirect_uri"]) != (asked["code_challenge"], asked["redirect_uri"]):
            return {"error": "invalid_grant"}
        now, access = int(time.time()), secrets.token_hex()
        claims = {"iss": self.url, "sub": subject, "aud": CLIENT_ID, "nonce": asked["nonce"]}
        claims |= {"auth_time": now} if "max_age" in asked else {}
        claims |= {"iat": now, "exp": now + 300, **self.wrong_claims}
        # The names are left to the UserInfo endpoint, as the standard allows.
        self.profiles[f"Bearer {access}"] = {"sub": subject, **profile}
        id_token = jwt.encode({"alg": "ES256", "kid": "only"}, claims, self.signing_key)
        answer = {"token_type": "Bearer", "access_token": access, "id_token": id_token, **self.wrong_answer}
        return {name: value for name, value in answer.items() if value}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        pages = {
            "/.well-known/openid-configuration": {
                "issuer": url,
                "authorization_endpoint": f"{url}/authorize",
                "token_endpoint": f"{url}/token",
                "userinfo_endpoint": f"{url}/userinfo",
                "jwks_uri": f"{url}/keys",
                "id_token_signing_alg_values_supported": ["ES256"],
            },
            "/keys": {"keys": [self.server.published_key.as_dict(private=False)]},
            "/userinfo": self.server.profiles.get(self.headers["Authorization"]),
        }
        self._answer(pages[self.path])

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(self.server.tokens(sent, self.headers["Authorization"]))

    def _answer(self, content):
        self.send_response(400 if "error" in content else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())
