from django import template

from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.projects.models import Project
from reviewapp.vehicles import evidence, verdicts

register = template.Library()
register.filter(verdicts.standing_codes)


@register.filter
def in_words(codes: list[str]) -> str:
    return "; ".join(evidence.REASONS[code] for code in codes)


@register.filter
def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


@register.simple_tag
def thumbnail(project: Project, image: Image) -> str:
    return f"{files.url(project, image.sha256)}?size=thumbnail"
