from typing import Any

from django import template

from reviewapp.training import unchecked

register = template.Library()


@register.inclusion_tag("training/unchecked.html", takes_context=True)
def unchecked_notice(context: template.Context) -> dict[str, Any]:
    return {"project": context["project"], "unchecked": unchecked.of(context["project"])}
