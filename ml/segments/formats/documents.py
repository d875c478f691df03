"""Text, JSON, YAML and XML from outside: parsed within limits, and checked with messages that say where."""

import json
import unicodedata
from typing import Annotated, Any, TypeVar
from xml.etree import ElementTree

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from ml.byte_order_marks import marked_encoding
from ml.segments.formats.labels import BadLabels, Category

MAX_BYTES = 200 * 10**6
MAX_XML_TAGS = 2_000_000
MAX_YAML_CHARACTERS = 100_000
MAX_YAML_DEPTH = 20

T = TypeVar("T")
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^\P{Cc}*$")]
Name = Annotated[_Text, StringConstraints(min_length=1)]
Coordinate = Annotated[float, Field(ge=-(10**6), le=10**6, allow_inf_nan=False)]
Side = Annotated[int, Field(gt=0, lt=2**31)]

NAME = TypeAdapter[str](Name, config=ConfigDict(coerce_numbers_to_str=True))
COORDINATES = TypeAdapter(list[Coordinate])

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


def text(data: bytes, encoding: str = "") -> str:
    """An export mixes its tool's UTF-8 with files that people wrote, so `encoding` is only for the latter."""
    if len(data) > MAX_BYTES:
        raise BadLabels(f"it is too large: the limit is {MAX_BYTES // 10**6} MB. Split it")
    for name in filter(None, (marked_encoding(data) or "utf-8", encoding)):
        try:
            # UTF-16 without a mark is often valid UTF-8, but for its zeros.
            if "\0" not in (decoded := data.decode(name)):
                return decoded
        except (UnicodeError, LookupError):
            continue
    if encoding:
        raise BadLabels(f"it is not text in UTF-8 or {encoding}. Name another encoding with --encoding")
    raise BadLabels("it is not text in UTF-8. Save it as UTF-8, or name its encoding with --encoding")


def from_json(source: str) -> Any:
    try:
        return json.loads(source)
    except RecursionError:
        raise BadLabels("it is nested too deeply to be labels") from None
    except json.JSONDecodeError as error:
        if not source.strip():
            raise BadLabels("it is empty") from None
        near = source[max(error.pos - 10, 0) : error.pos + 20]
        raise BadLabels(
            f"it is not valid JSON at line {error.lineno}, column {error.colno}, near {near!r}. "
            "It may be cut short, or have a comment, a comma after the last item or other text around it"
        ) from None
    except ValueError:
        raise BadLabels("it has a number with too many digits") from None


def from_yaml(source: str) -> Any:
    """Lists, mappings and strings alone, so that a class called `no` or `010` keeps its name."""
    if len(source) > MAX_YAML_CHARACTERS:
        raise BadLabels(f"it is too large: the limit for YAML is {MAX_YAML_CHARACTERS:,} characters")
    depth = 0
    try:
        for event in yaml.parse(source, yaml.BaseLoader):
            if isinstance(event, yaml.AliasEvent):
                raise BadLabels(f"it uses the alias *{event.anchor}, and aliases are not read. Write it out")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_YAML_DEPTH:
                raise BadLabels(f"it is nested too deeply: the limit for YAML is {MAX_YAML_DEPTH} levels")
        return yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, OverflowError) as error:
        where = getattr(error, "problem_mark", None)
        raise BadLabels("it is not valid YAML" + (f" at line {where.line + 1}" if where else "")) from None


def from_xml(source: str) -> ElementTree.Element:
    # Entities and links to other files can only be declared in a document type.
    if "<!DOCTYPE" in source:
        raise BadLabels("it has a <!DOCTYPE>, and document types and entities are not read. Remove it")
    if source.count("<") > MAX_XML_TAGS:
        raise BadLabels(f"it is too large: the limit for XML is {MAX_XML_TAGS:,} tags. Split it")
    try:
        return ElementTree.fromstring(source.lstrip())
    except ElementTree.ParseError as error:
        raise BadLabels(f"it is not valid XML: {error}") from None


def keyword(written: object) -> str:
    """The name of a kind of shape, as its tool spells it."""
    return unicodedata.normalize("NFKC", str(written)).strip().rstrip(".").lower()


def checked(shape: TypeAdapter[T], value: object, key: str = "") -> T:
    """`key` is what the file calls the value."""
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        path = key + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        cause = _CAUSES.get(first["type"], first["msg"])
        raise BadLabels(f"{path.lstrip('.')}: {cause}" if path else cause) from None
