from django.urls import path

from errors.base.web.api import Router
from errors.reporting.alerts import api as endpoints

router = Router()
router.register("alerts", endpoints.AlertViewSet)
router.register("alert-channels", endpoints.ChannelViewSet)
router.register("alert-deliveries", endpoints.DeliveryViewSet)
router.register("alert-thresholds", endpoints.ThresholdViewSet)

api = [
    *router.urls,
    path(
        "alert-settings",
        endpoints.AlertSettingsViewSet.as_view({"get": "retrieve", "patch": "partial_update"}),
    ),
]
