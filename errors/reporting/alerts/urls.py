from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.reporting.alerts import api as endpoints
from errors.reporting.alerts import pages as views

api = [
    path("alerts", endpoints.Alerts.as_view()),
    path("alert-channels", endpoints.Channels.as_view()),
    path("alert-channels/<int:channel_id>", endpoints.OneChannel.as_view()),
    path("alert-channels/<int:channel_id>/test", endpoints.ChannelTest.as_view()),
    path("alert-deliveries", endpoints.Deliveries.as_view()),
    path("alert-deliveries/<int:delivery_id>/retry", endpoints.DeliveryRetry.as_view()),
    path("alert-settings", endpoints.Settings.as_view()),
    path("alert-thresholds", endpoints.Thresholds.as_view()),
    path("alert-thresholds/<int:threshold_id>", endpoints.OneThreshold.as_view()),
]

pages = [
    path("alerts/", views.alert_list, name="alerts"),
    path("alerts/channels/", views.channel_list, name="alert-channels"),
    path("alerts/channels/add/", views.channel_add, name="alert-channel-add"),
    path("alerts/channels/<int:channel_id>/", views.channel_edit, name="alert-channel"),
    path("alerts/channels/<int:channel_id>/delete/", views.channel_delete, name="alert-channel-delete"),
    path("alerts/channels/<int:channel_id>/test/", views.channel_test, name="alert-channel-test"),
    path("alerts/rules/", views.rule_list, name="alert-rules"),
    path("alerts/rules/add/", views.threshold_add, name="alert-threshold-add"),
    path("alerts/rules/<int:threshold_id>/delete/", views.threshold_delete, name="alert-threshold-delete"),
    path("alerts/messages/", views.delivery_list, name="alert-deliveries"),
    path("alerts/messages/<int:delivery_id>/retry/", views.delivery_retry, name="alert-delivery-retry"),
]

menu = [MenuItem(Section.INSIGHTS, 50, _("Alerts"), "notifications", "alerts", Permission.VIEW)]
