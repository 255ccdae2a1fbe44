from datetime import datetime

from errors.alerts.models import Alert, Delivery, DeliveryState
from errors.core.batches import delete_some


def expire(before: datetime) -> bool:
    alerts = delete_some(Alert.objects.filter(closed_at__lt=before))
    messages = Delivery.objects.filter(created_at__lt=before).exclude(state=DeliveryState.PENDING)
    return delete_some(messages) or alerts
