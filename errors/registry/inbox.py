"""Dismissing from the inbox what occurs in logs but will never be registered."""

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import NotFound
from errors.base.core.text import clean
from errors.logs.models import LogSeries
from errors.registry.models import DismissedCode


def dismissed_codes(application: Application) -> list[str]:
    rows = DismissedCode.objects.filter(application=application)
    return list(rows.order_by("code").values_list("code", flat=True))


@transaction.atomic
def dismiss_code(actor: Actor, code: str) -> None:
    """`code` is spelled as in the logs, which stay as they are."""
    actor.require(DismissedCode.access.change)
    code = clean(code)
    if not code or not LogSeries.objects.filter(application=actor.application, error_code=code).exists():
        raise NotFound(_("No log has carried this code."))
    if DismissedCode.objects.get_or_create(application=actor.application, code=code)[1]:
        audit(actor, "code.dismiss", code)


@transaction.atomic
def undismiss_code(actor: Actor, code: str) -> None:
    actor.require(DismissedCode.access.change)
    if DismissedCode.objects.filter(application=actor.application, code=clean(code)).delete()[0]:
        audit(actor, "code.undismiss", code)
