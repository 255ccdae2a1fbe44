"""How a request names its base and answers conflicts, and how proposals are shown."""

from typing import Any

from rest_framework import serializers

from errors.registry.merging import Choices, names_in


class ChoicesQuery(serializers.Serializer):
    take = serializers.CharField(
        required=False, help_text="Conflicts that your value wins: ids or codes with commas between, or `*`."
    )
    leave = serializers.CharField(required=False, help_text="Changes or conflicts to leave out, likewise.")


class BaseQuery(ChoicesQuery):
    base = serializers.CharField(
        required=False,
        help_text="The `ETag` that you read. What you changed since then is merged; a conflict is a 409.",
    )


def pop_choices(query: dict[str, Any]) -> Choices:
    return Choices(names_in([query.pop("take", "")]), names_in([query.pop("leave", "")]))


class RegistryFieldChangeSerializer(serializers.Serializer):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class RegistryChangeSerializer(serializers.Serializer):
    subject = serializers.CharField(help_text="A code, or `(settings)`.")
    kind = serializers.CharField(help_text="`added`, `changed` or `removed`.")
    differences = RegistryFieldChangeSerializer(many=True, source="fields")


class RegistryProposalSerializer(RegistryChangeSerializer):
    """One field, or a whole code that is added or removed."""

    id = serializers.CharField(help_text="Holds only while the values are these.")
    conflict = serializers.BooleanField()
    authors = serializers.ListField(child=serializers.CharField(), help_text="Of the unpublished value.")
