from typing import Any

from django import template

from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.projects.models import Project
from reviewapp.vehicles.models import Verification
from reviewapp.vehicles.services import verdict_details, verdicts
from reviewapp.vehicles.web import evidence

register = template.Library()


@register.filter
def shown_verdict(verification: Verification) -> str:
    """A spot check's automatic verdict has gone to its driver, but a moderator must not see it."""
    return "audit" if verification.is_blind and not verification.shadow else verification.verdict


@register.filter
def shown_codes(verification: Verification) -> list[str]:
    if verification.is_blind:
        return ["shadow_mode"] if verification.shadow else []
    return verdicts.current_codes(verification)


@register.filter
def effects(content: dict[str, Any]) -> str:
    return "; ".join(verdict_details.in_words(content.get("changes", {})))


@register.filter
def in_words(codes: list[str]) -> str:
    return "; ".join(evidence.REASONS[code] for code in codes)


@register.filter
def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


@register.simple_tag
def thumbnail(project: Project, image: Image) -> str:
    return f"{files.url(project, image.sha256)}?size=thumbnail"
