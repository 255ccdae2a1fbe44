"""A phone's log names no user. It is theirs when it shares a correlation id, or quotes their id."""

import json

from django.db import transaction
from django.db.models import Q

from errors.access.models import Application
from errors.logs.models import ErrorLog
from errors.mobile.models import MobileLog
from errors.mobile.writing import lock_mobile_logs


def erase_logs(application: Application, logs: list[ErrorLog]) -> None:
    _blank(application, Q(correlation_id__in={log.correlation_id for log in logs} - {""}))


def erase_user(application: Application, user_id: str) -> None:
    spellings = {json.dumps(user_id, ensure_ascii=escaped) for escaped in (True, False)}
    _blank(application, Q(*[Q(extra__contains=each) for each in spellings], _connector=Q.OR))


@transaction.atomic
def _blank(application: Application, theirs: Q) -> None:
    ids = list(MobileLog.objects.filter(theirs, application=application).values_list("pk", flat=True))
    if ids:
        lock_mobile_logs()
        MobileLog.objects.filter(pk__in=ids).update(
            correlation_id="", event_id="", system_message="", extra=""
        )
