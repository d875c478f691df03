"""How the API reads requests and chooses its answer's format."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import IO, Any

from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.serializers import Serializer

MAX_REQUEST_BYTES = 20 * 10**9


@cache
def shared(serializer: type[Serializer]) -> Serializer:
    """One instance for all requests, which holds no data. Copying its fields takes longer than using them."""
    return serializer()


def validated(serializer: type[Serializer], data: Any) -> dict[str, Any]:
    if data is None:
        raise ValidationError({"non_field_errors": ["No data provided"]})
    return dict(shared(serializer).run_validation(data))


class BoundedJSONParser(JSONParser):
    """Refuses JSON that is nested too deeply. `RequestLimitsMiddleware` has checked the body's size."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError as error:
            raise ParseError("The JSON is nested too deeply.") from error


class AlwaysJSON(DefaultContentNegotiation):
    """Never refuse an Accept header: a client that asks for `image/png` must get its image."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
