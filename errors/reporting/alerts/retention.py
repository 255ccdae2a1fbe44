from datetime import datetime

from errors.base.core.batches import delete_some
from errors.reporting.alerts.models import Alert, Delivery, DeliveryState


def expire(before: datetime) -> bool:
    alerts = delete_some(Alert.objects.filter(closed_at__lt=before))
    messages = Delivery.objects.filter(created_at__lt=before).exclude(state=DeliveryState.PENDING)
    return delete_some(messages) or alerts
