"""Alerts, channels, rules and the outbox through the API."""

from django.db.models import QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet
from errors.base.web.filters import StrictBooleanFilter
from errors.logs.environments import ENVIRONMENT_HELP, EVERY, environment_of
from errors.reporting.alerts import channels, outbox, rules
from errors.reporting.alerts.kinds import AlertKind
from errors.reporting.alerts.models import Alert, AlertSettings, Channel, Delivery, DeliveryState, Threshold
from errors.reporting.alerts.serializers import (
    AlertChannelSerializer,
    AlertDeliverySerializer,
    AlertSerializer,
    AlertSettingsSerializer,
    AlertThresholdSerializer,
    CreatedAlertChannelSerializer,
)


class AlertFilter(FilterSet):
    kind = ChoiceFilter(choices=AlertKind.choices)
    environment = CharFilter(method="in_environment", help_text=ENVIRONMENT_HELP)
    firing = StrictBooleanFilter("closed_at", "isnull")

    def in_environment(self, alerts: QuerySet, name: str, asked: str) -> QuerySet:
        return alerts if asked == EVERY else alerts.filter(environment=environment_of(asked))


class DeliveryFilter(FilterSet):
    state = ChoiceFilter(choices=DeliveryState.choices)


@extend_schema_view(list=extend_schema(summary="List alerts"))
class AlertViewSet(ListModelMixin, ApplicationViewSet):
    queryset = Alert.objects.all()
    serializer_class = AlertSerializer
    filterset_class = AlertFilter


@extend_schema_view(
    list=extend_schema(summary="List channels"),
    retrieve=extend_schema(summary="Read a channel"),
    destroy=extend_schema(summary="Delete a channel"),
)
class ChannelViewSet(ListModelMixin, RetrieveModelMixin, DestroyModelMixin, ApplicationViewSet):
    queryset = channels.with_failure(Channel.objects.all())
    serializer_class = AlertChannelSerializer
    lookup_url_kwarg = "channel_id"

    @extend_schema(summary="Add a channel", responses={201: CreatedAlertChannelSerializer})
    def create(self, request: Request) -> Response:
        channel, secret = channels.add_channel(self.actor, self.body(AlertChannelSerializer))
        return Response({**self.get_serializer(channel).data, "signing_secret": secret or None}, status=201)

    @extend_schema(summary="Change a channel")
    def partial_update(self, request: Request, channel_id: int) -> Response:
        channels.change_channel(self.actor, channel_id, self.body(AlertChannelSerializer, partial=True))
        return self.retrieve(request)

    def perform_destroy(self, instance: Channel) -> None:
        channels.delete_channel(self.actor, instance.pk)

    @extend_schema(summary="Send a test message", request=None, responses=AlertDeliverySerializer)
    @action(["post"], detail=True)
    def test(self, request: Request, channel_id: int) -> Response:
        """Waits for the receiver. `state` and `failure` say how it went."""
        return Response(AlertDeliverySerializer(outbox.send_test(self.actor, channel_id)).data)


@extend_schema_view(list=extend_schema(summary="List alert messages"))
class DeliveryViewSet(ListModelMixin, ApplicationViewSet):
    queryset = Delivery.objects.all()
    serializer_class = AlertDeliverySerializer
    filterset_class = DeliveryFilter
    lookup_url_kwarg = "delivery_id"

    @extend_schema(summary="Try an undelivered message again", request=None)
    @action(["post"], detail=True)
    def retry(self, request: Request, delivery_id: int) -> Response:
        return Response(self.get_serializer(outbox.send_again(self.actor, delivery_id)).data)


class AlertSettingsViewSet(ApplicationViewSet):
    queryset = AlertSettings.objects.all()
    serializer_class = AlertSettingsSerializer

    @extend_schema(summary="The alert settings")
    def retrieve(self, request: Request) -> Response:
        return Response(self.get_serializer(AlertSettings.of(self.actor.application)).data)

    @extend_schema(summary="Change the alert settings")
    def partial_update(self, request: Request) -> Response:
        changes = self.body(AlertSettingsSerializer, partial=True)
        return Response(self.get_serializer(rules.change_settings(self.actor, changes)).data)


@extend_schema_view(
    list=extend_schema(summary="List thresholds"), destroy=extend_schema(summary="Delete a threshold")
)
class ThresholdViewSet(ListModelMixin, DestroyModelMixin, ApplicationViewSet):
    queryset = Threshold.objects.select_related("metric")
    serializer_class = AlertThresholdSerializer
    lookup_url_kwarg = "threshold_id"

    @extend_schema(summary="Add a threshold on a metric")
    def create(self, request: Request) -> Response:
        """Without `direction`, it alerts on the metric's bad side."""
        values = self.body(AlertThresholdSerializer)
        threshold = rules.add_threshold(self.actor, **values | {"metric": values["metric"]["slug"]})
        return Response(self.get_serializer(threshold).data, status=201)

    def perform_destroy(self, instance: Threshold) -> None:
        rules.delete_threshold(self.actor, instance.pk)
