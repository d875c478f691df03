from django.conf import settings
from django.http import HttpRequest


def single_sign_on(request: HttpRequest) -> dict[str, bool]:
    return {"single_sign_on": bool(settings.OIDC_ISSUER)}
