from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from reviewapp.base import rows


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        rows.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Whether this machine can do its work, for a load balancer."""
    try:
        default_storage.listdir("projects/0")
    except FileNotFoundError:
        pass  # No project has that id. Asked about a folder, a bucket that is missing raises another error.
    except Exception:
        return JsonResponse({"status": "the storage does not answer"}, status=503)
    return healthz(request)
