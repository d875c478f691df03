"""A backbone that sees only colours, so that training takes a moment and needs no download."""

from tests.segments.conftest import where  # noqa: F401
