"""Input that the replay endpoints share."""

from collections.abc import Mapping
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from errors.base import jsontext
from errors.base.core.text import is_storable

MAX_ID = 2**63 - 1


class IdsField(serializers.ListField):
    child = serializers.IntegerField(min_value=1, max_value=MAX_ID)


@extend_schema_field({"type": "array", "items": {"type": "object"}})
class PatchField(serializers.Field):
    """Only marks the member as known. `patch_in` reads its exact bytes."""

    def __init__(self) -> None:
        help_text = "RFC 6902, plus the operations set, rename, first and to_string."
        super().__init__(required=False, allow_null=True, help_text=help_text)

    def to_internal_value(self, data: Any) -> Any:
        return data


def patch_in(request: Request, values: Mapping[str, Any]) -> bytes | None:
    return None if values.get("patch") is None else jsontext.members(request.body.strip())["patch"]


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class ParametersField(serializers.Field):
    """A list's query parameters. Whole numbers and true count as their spelling."""

    def to_internal_value(self, data: Any) -> dict[str, str]:
        if not isinstance(data, dict) or not all(isinstance(value, str | int) for value in data.values()):
            raise serializers.ValidationError("Give an object whose values are text.")
        parameters = {
            name: value if isinstance(value, str) else str(value).lower() for name, value in data.items()
        }
        if not all(map(is_storable, [*parameters, *parameters.values()])):
            raise serializers.ValidationError("Null characters are not allowed.")
        return parameters
