"""Why a phone failed. Every sign is evidence, and the first decides the likely cause."""

from collections.abc import Iterator
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from errors.mobile.models import TONES, Cause, MobileLog

WEAK_CELLULAR_DBM = -105
WEAK_WIFI_DBM = -85
LOW_BATTERY = 0.15
LOW_STORAGE_MB = 50

_SIGNS = {
    "server_status": (Cause.BACKEND, _("The phone was answered with HTTP %(value)d.")),
    "server_code": (Cause.BACKEND, _("The phone was answered with a service's error code.")),
    "unreachable": (Cause.NETWORK, _("The internet was unreachable.")),
    "weak_signal": (Cause.NETWORK, _("The signal was weak: %(value)d dBm.")),
    "low_battery": (Cause.DEVICE, _("The battery was at %(value)d%% and not charging.")),
    "no_storage": (Cause.DEVICE, _("Only %(value)d MB of storage was free.")),
    "server_log": (Cause.BACKEND, _("A service logged a failure under the same correlation id.")),
}


class Evidence(NamedTuple):
    sign: str
    value: float = 0

    @property
    def cause(self) -> Cause:
        return _SIGNS[self.sign][0]

    @property
    def tone(self) -> str:
        return TONES[self.cause]

    @property
    def text(self) -> str:
        return str(_SIGNS[self.sign][1]) % {"value": round(self.value)}


def evidence_of(log: MobileLog) -> Iterator[Evidence]:
    # An answer proves that the request arrived, however weak the signal or the battery was.
    if log.http_status and log.http_status >= 500:
        yield Evidence("server_status", log.http_status)
    if log.error_code:
        yield Evidence("server_code")
    if log.is_internet_reachable is False or log.connection_type == "none":
        yield Evidence("unreachable")
    weak = WEAK_WIFI_DBM if log.connection_type in ("wifi", "wi-fi") else WEAK_CELLULAR_DBM
    if log.signal_strength_dbm is not None and log.signal_strength_dbm <= weak:
        yield Evidence("weak_signal", log.signal_strength_dbm)
    if log.battery_level is not None and log.battery_level <= LOW_BATTERY and log.is_charging is False:
        yield Evidence("low_battery", 100 * log.battery_level)
    if log.storage_available_mb is not None and log.storage_available_mb < LOW_STORAGE_MB:
        yield Evidence("no_storage", log.storage_available_mb)
    if log.server_failed:
        yield Evidence("server_log")


def likely_cause(log: MobileLog) -> Cause:
    return next((evidence.cause for evidence in evidence_of(log)), Cause.APP)
