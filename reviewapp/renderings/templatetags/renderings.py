from collections.abc import Sequence

from django import template

from reviewapp.projects.models import Project
from reviewapp.renderings import inbox, pictures, wording

register = template.Library()
register.filter("place", wording.place)


@register.simple_tag
def close_up(project: Project, sha256: str, box: Sequence[float] | None) -> str:
    return pictures.close_up_url(project, sha256, box or inbox.WHOLE_IMAGE)
