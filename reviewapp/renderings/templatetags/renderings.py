from collections.abc import Sequence
from typing import Any

from django import template

from reviewapp.projects.models import Project
from reviewapp.renderings.services import inbox, pictures, wording
from reviewapp.renderings.web.views import SAVED_DRAFT

register = template.Library()
register.filter("place", wording.place)


@register.simple_tag(takes_context=True)
def saved_draft(context: template.Context) -> Any:
    return context["request"].session.pop(SAVED_DRAFT, None)


@register.simple_tag
def close_up(project: Project, sha256: str, box: Sequence[float] | None) -> str:
    return pictures.close_up_url(project, sha256, box or inbox.WHOLE_IMAGE)
