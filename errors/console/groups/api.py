from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.core.problems import Invalid
from errors.base.web.api import ApplicationViewSet, KeysetPagination, SortedPagination
from errors.console.groups import actions
from errors.console.groups import serializers as schemas
from errors.console.groups.details import group_details
from errors.console.groups.listing import GroupFilter, asked_environment, find_group, summarise_page
from errors.console.groups.models import Status, Triage
from errors.console.groups.summaries import summarise
from errors.logs.models import LogGroup


class GroupViewSet(ApplicationViewSet):
    queryset = LogGroup.objects.all()
    access = Triage.access
    serializer_class = schemas.GroupSerializer
    filterset_class = GroupFilter
    pagination_class = SortedPagination
    lookup_url_kwarg = "group_id"

    @extend_schema(summary="List groups")
    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        application = self.actor.application
        summaries = summarise_page(
            application, page or [], asked_environment(application, request.query_params)
        )
        return self.get_paginated_response(self.get_serializer(summaries, many=True).data)

    @extend_schema(
        summary="Change many groups",
        request=schemas.GroupsChangeSerializer,
        responses={200: schemas.GroupsChangedSerializer},
    )
    def create(self, request: Request) -> Response:
        """All of them, or none."""
        changes = self.body(schemas.GroupsChangeSerializer)
        _apply(self.actor, changes["ids"], changes)
        groups = LogGroup.objects.filter(pk__in=changes["ids"]).select_related("triage__assignee")
        summaries = summarise(self.actor.application, groups)
        return Response(schemas.GroupsChangedSerializer({"results": summaries}).data)

    @extend_schema(summary="One group", responses=schemas.GroupDetailsSerializer)
    def retrieve(self, request: Request, group_id: int) -> Response:
        details = group_details(find_group(self.actor, group_id))
        return Response(
            {
                **schemas.GroupSerializer(details.summary).data,
                "splits": schemas.GroupSplitsSerializer(details.splits).data,
                "operations": details.operations,
            }
        )

    @extend_schema(
        summary="Resolve, reopen, mute or assign a group",
        request=schemas.GroupChangeSerializer,
        responses=schemas.GroupDetailsSerializer,
    )
    def partial_update(self, request: Request, group_id: int) -> Response:
        group = find_group(self.actor, group_id)
        _apply(self.actor, [group.pk], self.body(schemas.GroupChangeSerializer))
        return self.retrieve(request, group_id)

    @extend_schema(summary="A group's history and notes", responses=schemas.GroupEventSerializer(many=True))
    @action(detail=True, filterset_class=None, pagination_class=KeysetPagination)
    def history(self, request: Request, group_id: int) -> Response:
        page = self.paginate_queryset(self.filter_queryset(find_group(self.actor, group_id).events.all()))
        return self.get_paginated_response(schemas.GroupEventSerializer(page, many=True).data)

    @extend_schema(
        summary="Add a note",
        request=schemas.GroupNoteSerializer,
        responses={201: schemas.GroupEventSerializer},
    )
    @action(["post"], detail=True)
    def notes(self, request: Request, group_id: int) -> Response:
        group = find_group(self.actor, group_id)
        note = actions.add_note(self.actor, group.pk, self.body(schemas.GroupNoteSerializer)["text"])
        return Response(schemas.GroupEventSerializer(note).data, status=201)


@transaction.atomic
def _apply(actor: Actor, ids: list[int], changes: dict[str, Any]) -> None:
    if not changes.keys() & {"status", "muted_until", "assignee"}:
        raise Invalid("Give a `status`, `muted_until` or `assignee`.")
    if changes.get("status") == Status.RESOLVED:
        actions.resolve(actor, ids, at=changes.get("resolved_at"))
    elif "resolved_at" in changes:
        raise Invalid("`resolved_at` goes with the status `resolved`.")
    elif "status" in changes:
        actions.reopen(actor, ids)
    if "muted_until" in changes:
        actions.mute(actor, ids, changes["muted_until"])
    if "assignee" in changes:
        actions.assign(actor, ids, changes["assignee"])
