"""`{% load console %}`"""

from django import template
from django.utils.translation import pgettext

from errors.base.web.templatetags.errata import badge
from errors.console.logs.controls import list_address
from errors.logs.models import NOTHING_LOST, ErrorLog, RecoveryState
from errors.logs.recovery import recovery_state

register = template.Library()

_TONES = {RecoveryState.UNRECOVERED: "warn", RecoveryState.IN_DOUBT: "doubt", RecoveryState.RECOVERED: "good"}


@register.simple_tag
def state_badge(log: ErrorLog) -> str:
    state = recovery_state(log)
    if state == RecoveryState.NOT_REPLAYABLE and not log.no_replay and log.work_state in NOTHING_LOST:
        return badge(pgettext("operation", "Nothing to recover"), "muted")
    return badge(state.label, _TONES.get(state, "muted"))


@register.simple_tag
def logs_with(**parameters: str) -> str:
    return list_address(parameters)
