from collections.abc import Collection
from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.actors import Actor
from errors.base.core.problems import Invalid
from errors.base.web.api import ApplicationViewSet, KeysetPagination, SortedPagination
from errors.console.groups import actions, merging
from errors.console.groups import serializers as schemas
from errors.console.groups.details import group_details, history_of
from errors.console.groups.environments import environment_of_group
from errors.console.groups.ignoring import delete_ignore_rule, save_ignore_rule
from errors.console.groups.listing import GroupFilter, asked_environment, find_group, summarise_page
from errors.console.groups.models import IgnoreRule, Status, Triage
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
        return self._listed(actions.chosen_groups(self.actor, changes["ids"]))

    @extend_schema(
        summary="Merge groups", request=schemas.GroupIdsSerializer, responses=schemas.GroupDetailsSerializer
    )
    @action(["post"], detail=False, filterset_class=None)
    def merge(self, request: Request) -> Response:
        """Answers with the one that remains, the oldest. The others' ids lead to it from now on."""
        return self.retrieve(request, merging.merge(self.actor, self.body(schemas.GroupIdsSerializer)["ids"]))

    @extend_schema(
        summary="Take merged groups out",
        request=schemas.GroupIdsSerializer(partial=True),
        responses=schemas.GroupsChangedSerializer,
    )
    @action(["post"], detail=True)
    def unmerge(self, request: Request, group_id: int) -> Response:
        """Without `ids`, all of them. Answers with those that were taken out."""
        ids = self.body(schemas.GroupIdsSerializer, partial=True).get("ids")
        return self._listed(merging.unmerge(self.actor, group_id, ids))

    @extend_schema(
        summary="One group", parameters=[schemas.GroupQuery], responses=schemas.GroupDetailsSerializer
    )
    def retrieve(self, request: Request, group_id: int) -> Response:
        group, asked = find_group(self.actor, group_id), self.query(schemas.GroupQuery)["environment"]
        details = group_details(group, environment_of_group(group, asked))
        return Response(
            {
                **schemas.GroupSerializer(details.summary).data,
                "splits": schemas.GroupSplitsSerializer(details.splits).data,
                "operations": details.operations,
                "latest_log": details.latest_logs[0].pk if details.latest_logs else None,
                "merged": schemas.GroupMemberSerializer(details.members, many=True).data,
            }
        )

    @extend_schema(
        summary="Resolve, reopen, mute, assign or link a group",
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
        page = self.paginate_queryset(self.filter_queryset(history_of(find_group(self.actor, group_id))))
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

    def _listed(self, ids: Collection[int]) -> Response:
        groups = LogGroup.objects.filter(pk__in=ids).select_related("triage__assignee")
        summaries = summarise(self.actor.application, groups)
        return Response(schemas.GroupsChangedSerializer({"results": summaries}).data)


@extend_schema_view(
    list=extend_schema(summary="List ignore rules"),
    create=extend_schema(summary="Add an ignore rule"),
    retrieve=extend_schema(summary="Read an ignore rule"),
    destroy=extend_schema(summary="Delete an ignore rule"),
)
class IgnoreRuleViewSet(ListModelMixin, RetrieveModelMixin, DestroyModelMixin, ApplicationViewSet):
    queryset = IgnoreRule.objects.all()
    serializer_class = schemas.IgnoreRuleSerializer
    lookup_url_kwarg = "rule_id"

    def create(self, request: Request) -> Response:
        rule = save_ignore_rule(self.actor, IgnoreRule(**self.body(schemas.IgnoreRuleSerializer)))
        return Response(self.get_serializer(rule).data, status=201)

    @extend_schema(summary="Change an ignore rule")
    def partial_update(self, request: Request, rule_id: int) -> Response:
        rule = self.get_object()
        for name, value in self.body(schemas.IgnoreRuleSerializer, partial=True).items():
            setattr(rule, name, value)
        return Response(self.get_serializer(save_ignore_rule(self.actor, rule)).data)

    def perform_destroy(self, instance: IgnoreRule) -> None:
        delete_ignore_rule(self.actor, instance.pk)


@transaction.atomic
def _apply(actor: Actor, ids: list[int], changes: dict[str, Any]) -> None:
    if not changes.keys() & {"status", "muted_until", "assignee", "tracker_url"}:
        raise Invalid("Give a `status`, `muted_until`, `assignee` or `tracker_url`.")
    if changes.get("status") == Status.RESOLVED:
        actions.resolve(actor, ids, at=changes.get("resolved_at"), release=changes.get("resolved_in", ""))
    elif changes.keys() & {"resolved_at", "resolved_in"}:
        raise Invalid("`resolved_at` and `resolved_in` go with the status `resolved`.")
    elif "status" in changes:
        actions.reopen(actor, ids)
    if "muted_until" in changes:
        actions.mute(actor, ids, changes["muted_until"])
    if "assignee" in changes:
        actions.assign(actor, ids, changes["assignee"])
    if "tracker_url" in changes:
        actions.link(actor, ids, changes["tracker_url"] or "")
