"""Form labels without Django's colon."""

from typing import Any

from django.forms import BoundField
from django.forms.renderers import DjangoTemplates


class _Field(BoundField):
    def __init__(self, form: Any, field: Any, name: str) -> None:
        super().__init__(form, field, name)
        field.label_suffix = ""


class Renderer(DjangoTemplates):
    bound_field_class = _Field
