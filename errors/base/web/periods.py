"""The stretches of time that pages offer as tabs."""

from datetime import timedelta

from django.utils.translation import gettext_lazy as _

PERIODS = {
    "1h": timedelta(hours=1),
    "24h": timedelta(days=1),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
    "90d": timedelta(days=90),
}
# The log list has a few more.
PERIOD_LABELS = {
    "15m": _("15 min"),
    "1h": _("1 h"),
    "6h": _("6 h"),
    "24h": _("24 h"),
    "7d": _("7 d"),
    "30d": _("30 d"),
    "90d": _("90 d"),
    "": _("All time"),
}
