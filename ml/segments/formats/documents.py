"""JSON from outside: parsed within limits, and checked with messages that name the place."""

import json
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from ml.segments.formats.labels import BadLabels, Category

MAX_BYTES = 200 * 10**6

T = TypeVar("T")
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^\P{Cc}*$")]
Name = Annotated[_Text, StringConstraints(min_length=1)]
Coordinate = Annotated[float, Field(ge=-(10**6), le=10**6, allow_inf_nan=False)]

NAME = TypeAdapter[str](Name)

# Where pydantic's own words speak of our code.
_CAUSES = {
    "model_type": "Input should be an object",
    "string_pattern_mismatch": "Remove its control characters",
}


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class CategoryEntry(Entry):
    id: Annotated[int, Field(ge=0, lt=2**31)]
    name: Name
    supercategory: _Text | None = None

    def category(self) -> Category:
        return Category(self.id, self.name, self.supercategory or "")


def parse(data: bytes | str, place: str) -> Any:
    if len(data) > MAX_BYTES:
        raise BadLabels(f"{place} is too large: the limit is {MAX_BYTES // 10**6} MB. Split it.")
    try:
        return json.loads(data)
    except RecursionError:
        raise BadLabels(f"{place} is nested too deeply to be labels.") from None
    except UnicodeDecodeError as error:
        raise BadLabels(f"{place} is not JSON in UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except ValueError as error:
        raise BadLabels(f"{place} is not valid JSON: {error}.") from None


def checked(shape: TypeAdapter[T], value: object, place: str) -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        cause = _CAUSES.get(first["type"], first["msg"])
        raise BadLabels(f"{place}{', ' if path else ''}{path.lstrip('.')}: {cause}.") from None
