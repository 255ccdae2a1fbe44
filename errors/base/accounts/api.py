"""The same settings through the API."""

from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access import applications, keys, people
from errors.base.access.models import ApiKey, Application, AuditEntry, Person
from errors.base.access.roles import PEOPLE_ROLES, Role
from errors.base.accounts.filters import AuditFilter
from errors.base.web.api import ApplicationViewSet


class KeySerializer(serializers.ModelSerializer):
    class Meta:
        model = ApiKey
        fields = ["id", "name", "role", "hint", "created_at", "last_used_at", "revoked_at"]


class NewKeySerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.choices)
    name = serializers.CharField(max_length=100, required=False)


class CreatedKeySerializer(KeySerializer):
    key = serializers.CharField(read_only=True, help_text="Shown once.")

    class Meta(KeySerializer.Meta):
        fields = [*KeySerializer.Meta.fields, "key"]


class PersonSerializer(serializers.Serializer):
    username = serializers.CharField(max_length=150, validators=[UnicodeUsernameValidator()])
    email = serializers.EmailField(required=False, max_length=254, help_text="For single sign-on.")
    roles = serializers.ListField(child=serializers.ChoiceField([role.value for role in PEOPLE_ROLES]))
    password = serializers.CharField(read_only=True, help_text="Of a new account. Shown once.")


class PersonRowSerializer(PersonSerializer):
    password = None  # type: ignore[assignment]


class ApplicationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Application
        fields = ["slug", *applications.SETTINGS]
        read_only_fields = ["slug"]


class AuditEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "action", "subject", "before", "after", "reason", "correlation_id"]


@extend_schema_view(list=extend_schema(summary="List people"))
class PersonViewSet(ListModelMixin, ApplicationViewSet):
    queryset = Person.objects.all()
    serializer_class = PersonRowSerializer

    def get_queryset(self) -> QuerySet:
        return people.people(self.actor.application)

    @extend_schema(summary="Set a person's roles", request=PersonSerializer, responses=PersonSerializer)
    def create(self, request: Request) -> Response:
        """Replaces the roles that the account holds in this application. With none, it loses access here.

        Accounts are shared by all applications: only a new name makes one. A name that differs from an
        account's only in letter case gives 409.
        """
        person = self.body(PersonSerializer)
        password = people.set_roles(self.actor, **person)
        return Response({**person, "password": password} if password else person)


@extend_schema_view(retrieve=extend_schema(summary="The application's settings"))
class SettingsViewSet(RetrieveModelMixin, ApplicationViewSet):
    queryset = Application.objects.all()
    serializer_class = ApplicationSerializer

    def get_object(self) -> Application:
        return self.actor.application

    @extend_schema(summary="Change the settings")
    def partial_update(self, request: Request) -> Response:
        changes = self.body(ApplicationSerializer, partial=True)
        return Response(ApplicationSerializer(applications.change_application(self.actor, changes)).data)


@extend_schema_view(list=extend_schema(summary="List keys"))
class KeyViewSet(ListModelMixin, ApplicationViewSet):
    queryset = ApiKey.objects.all()
    serializer_class = KeySerializer
    lookup_url_kwarg = "key_id"

    @extend_schema(summary="Create a key", request=NewKeySerializer, responses={201: CreatedKeySerializer})
    def create(self, request: Request) -> Response:
        key, token = keys.create_key(self.actor, **self.body(NewKeySerializer))
        return Response({**KeySerializer(key).data, "key": token}, status=201)

    @extend_schema(summary="Revoke a key", request=None)
    @action(["post"], detail=True)
    def revoke(self, request: Request, key_id: int) -> Response:
        return Response(KeySerializer(keys.revoke_key(self.actor, key_id)).data)


@extend_schema_view(list=extend_schema(summary="Read the audit log"))
class AuditViewSet(ListModelMixin, ApplicationViewSet):
    queryset = AuditEntry.objects.all()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilter
