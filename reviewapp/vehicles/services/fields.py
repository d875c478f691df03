"""What people and systems may send about a vehicle."""

import unicodedata
from typing import Any

from rest_framework import serializers

from ml.vehicles.plates import text
from reviewapp.base import names
from reviewapp.vehicles.models import MAX_NAME, MAX_PLATE


class Name(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        optional = {} if options.get("required") else {"default": "", "allow_blank": True}
        super().__init__(**{"max_length": MAX_NAME, **optional, **options})

    def to_internal_value(self, data: Any) -> str:
        name = unicodedata.normalize("NFC", super().to_internal_value(data))
        if not names.is_printable(name):
            raise serializers.ValidationError("Use printable characters only.")
        return name


class Plate(Name):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": MAX_PLATE, **options})

    def to_internal_value(self, data: Any) -> str:
        plate = super().to_internal_value(data)
        if not text.key(plate):
            raise serializers.ValidationError("A plate has at least one letter or digit.")
        return plate


class ChoicesSerializer(serializers.Serializer):
    """What a moderator wants on file: this plate, this photo as the reference, its sender as the driver."""

    plate = Plate()
    reference = serializers.BooleanField(default=None, allow_null=True)
    driver = serializers.BooleanField(default=None, allow_null=True)


class VerdictDetailsSerializer(ChoicesSerializer):
    reason = Name()
    on_file_etag = Name()
