from collections.abc import Sequence

from django import template

from reviewapp.images.models import Image
from reviewapp.projects.models import Project
from reviewapp.renderings import inbox, pictures, wording

register = template.Library()
register.filter("place", wording.place)


@register.simple_tag
def close_up(project: Project, image: Image, box: Sequence[float] | None) -> str:
    return pictures.close_up_url(project, image.sha256, box or inbox.WHOLE_IMAGE)
