"""Alerts, channels, rules and the outbox through the API."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, PageQuery, page_of
from errors.reporting.alerts import channels, outbox, rules
from errors.reporting.alerts.models import Alert, AlertSettings, Delivery, Threshold
from errors.reporting.alerts.serializers import (
    AlertChannelSerializer,
    AlertDeliveryQuery,
    AlertDeliverySerializer,
    AlertQuery,
    AlertSerializer,
    AlertSettingsSerializer,
    AlertThresholdSerializer,
    CreatedAlertChannelSerializer,
)


class Alerts(ApiView):
    needs = Permission.VIEW

    @extend_schema(summary="List alerts", parameters=[AlertQuery], responses=page_of(AlertSerializer))
    def get(self, request: Request) -> Response:
        query = self.query(AlertQuery)
        rows = Alert.objects.filter(application=self.actor.application)
        if "kind" in query:
            rows = rows.filter(kind=query["kind"])
        if "firing" in query:
            rows = rows.filter(closed_at__isnull=query["firing"])
        return self.newest_first(rows, AlertSerializer, query)


class Channels(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="List channels", parameters=[PageQuery], responses=page_of(AlertChannelSerializer))
    def get(self, request: Request) -> Response:
        rows = channels.channels_of(self.actor.application)
        return self.newest_first(rows, AlertChannelSerializer, self.query(PageQuery))

    @extend_schema(
        summary="Add a channel",
        request=AlertChannelSerializer,
        responses={201: CreatedAlertChannelSerializer},
    )
    def post(self, request: Request) -> Response:
        channel, secret = channels.add_channel(self.actor, self.body(AlertChannelSerializer))
        return Response(
            {**AlertChannelSerializer(channel).data, "signing_secret": secret or None}, status=201
        )


class OneChannel(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="Read a channel", responses=AlertChannelSerializer)
    def get(self, request: Request, channel_id: int) -> Response:
        channel = self.actor.get(channels.channels_of(self.actor.application), pk=channel_id)
        return Response(AlertChannelSerializer(channel).data)

    @extend_schema(
        summary="Change a channel", request=AlertChannelSerializer, responses=AlertChannelSerializer
    )
    def patch(self, request: Request, channel_id: int) -> Response:
        channels.change_channel(self.actor, channel_id, self.body(AlertChannelSerializer, partial=True))
        return self.get(request, channel_id)

    @extend_schema(summary="Delete a channel", responses={204: None})
    def delete(self, request: Request, channel_id: int) -> Response:
        channels.delete_channel(self.actor, channel_id)
        return Response(status=204)


class ChannelTest(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="Send a test message", request=None, responses=AlertDeliverySerializer)
    def post(self, request: Request, channel_id: int) -> Response:
        """Waits for the receiver. `state` and `failure` say how it went."""
        return Response(AlertDeliverySerializer(outbox.send_test(self.actor, channel_id)).data)


class Deliveries(ApiView):
    needs = Permission.MANAGE

    @extend_schema(
        summary="List alert messages",
        parameters=[AlertDeliveryQuery],
        responses=page_of(AlertDeliverySerializer),
    )
    def get(self, request: Request) -> Response:
        query = self.query(AlertDeliveryQuery)
        rows = Delivery.objects.filter(application=self.actor.application)
        if "state" in query:
            rows = rows.filter(state=query["state"])
        return self.newest_first(rows, AlertDeliverySerializer, query)


class DeliveryRetry(ApiView):
    needs = Permission.MANAGE

    @extend_schema(
        summary="Try an undelivered message again", request=None, responses=AlertDeliverySerializer
    )
    def post(self, request: Request, delivery_id: int) -> Response:
        return Response(AlertDeliverySerializer(outbox.send_again(self.actor, delivery_id)).data)


class Settings(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="The alert settings", responses=AlertSettingsSerializer)
    def get(self, request: Request) -> Response:
        return Response(AlertSettingsSerializer(AlertSettings.of(self.actor.application)).data)

    @extend_schema(
        summary="Change the alert settings",
        request=AlertSettingsSerializer,
        responses=AlertSettingsSerializer,
    )
    def patch(self, request: Request) -> Response:
        changes = self.body(AlertSettingsSerializer, partial=True)
        return Response(AlertSettingsSerializer(rules.change_settings(self.actor, changes)).data)


class Thresholds(ApiView):
    needs = Permission.MANAGE

    @extend_schema(
        summary="List thresholds", parameters=[PageQuery], responses=page_of(AlertThresholdSerializer)
    )
    def get(self, request: Request) -> Response:
        rows = Threshold.objects.filter(application=self.actor.application).select_related("metric")
        return self.newest_first(rows, AlertThresholdSerializer, self.query(PageQuery))

    @extend_schema(
        summary="Add a threshold on a metric",
        request=AlertThresholdSerializer,
        responses={201: AlertThresholdSerializer},
    )
    def post(self, request: Request) -> Response:
        """Without `direction`, it alerts on the metric's bad side."""
        values = self.body(AlertThresholdSerializer)
        threshold = rules.add_threshold(self.actor, **values | {"metric": values["metric"]["slug"]})
        return Response(AlertThresholdSerializer(threshold).data, status=201)


class OneThreshold(ApiView):
    needs = Permission.MANAGE

    @extend_schema(summary="Delete a threshold", responses={204: None})
    def delete(self, request: Request, threshold_id: int) -> Response:
        rules.delete_threshold(self.actor, threshold_id)
        return Response(status=204)
