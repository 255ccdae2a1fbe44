from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.access.roles import Permission
from errors.base.core.problems import Invalid
from errors.base.web.api import ApiView, PageQuery, page_of
from errors.console.groups import actions
from errors.console.groups import serializers as schemas
from errors.console.groups.details import group_details
from errors.console.groups.listing import GroupQuery, find_group, find_groups
from errors.console.groups.models import Status
from errors.console.groups.summaries import summarise
from errors.logs.models import LogGroup


class GroupView(ApiView):
    needs = Permission.READ_LOGS
    changes_need = Permission.TRIAGE


class Groups(GroupView):
    @extend_schema(summary="List groups", parameters=[GroupQuery], responses=page_of(schemas.GroupSerializer))
    def get(self, request: Request) -> Response:
        rows = find_groups(self.actor, **self.query(GroupQuery))
        summaries = summarise(self.actor.application, rows)
        return self.listing(schemas.GroupSerializer(summaries, many=True).data, rows.next_cursor)

    @extend_schema(
        summary="Change many groups",
        request=schemas.GroupsChangeSerializer,
        responses=schemas.GroupsChangedSerializer,
    )
    def post(self, request: Request) -> Response:
        """All of them, or none."""
        changes = self.body(schemas.GroupsChangeSerializer)
        _apply(self.actor, changes["ids"], changes)
        groups = LogGroup.objects.filter(pk__in=changes["ids"]).select_related("triage__assignee")
        summaries = summarise(self.actor.application, groups)
        return Response(schemas.GroupsChangedSerializer({"results": summaries}).data)


class Group(GroupView):
    @extend_schema(summary="One group", responses=schemas.GroupDetailsSerializer)
    def get(self, request: Request, group_id: int) -> Response:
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
    def patch(self, request: Request, group_id: int) -> Response:
        group = find_group(self.actor, group_id)
        _apply(self.actor, [group.pk], self.body(schemas.GroupChangeSerializer))
        return self.get(request, group_id)


class GroupHistory(GroupView):
    @extend_schema(
        summary="A group's history and notes",
        parameters=[PageQuery],
        responses=page_of(schemas.GroupEventSerializer),
    )
    def get(self, request: Request, group_id: int) -> Response:
        events = find_group(self.actor, group_id).events.all()
        return self.newest_first(events, schemas.GroupEventSerializer, self.query(PageQuery))


class GroupNotes(GroupView):
    @extend_schema(
        summary="Add a note",
        request=schemas.GroupNoteSerializer,
        responses={201: schemas.GroupEventSerializer},
    )
    def post(self, request: Request, group_id: int) -> Response:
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
