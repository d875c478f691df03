from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request

from reviewapp.images import files
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission

PRIVATE_CACHE = {"Cache-Control": "private, max-age=3600"}


@extend_schema(
    summary="An image, upright and without metadata",
    tags=["items"],
    parameters=[OpenApiParameter("size", enum=["full", "thumbnail"])],
    responses={(200, "image/*"): bytes},
)
@api_view(["GET"])
def image(request: Request, slug: str, sha256: str) -> HttpResponseBase:
    project = project_for(request.user, slug, may=Permission.SEE)
    get_object_or_404(project.images, sha256=sha256)
    thumbnail = request.query_params.get("size") == "thumbnail"
    content, content_type = files.for_browser(project, sha256, thumbnail=thumbnail)
    response = HttpResponse if isinstance(content, bytes) else FileResponse
    return response(content, content_type=content_type, headers=PRIVATE_CACHE)
