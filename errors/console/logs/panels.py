"""Where replay adds to a log's page and to its API answer."""

from collections.abc import Callable
from typing import Any

from errors.base.access.actors import Actor
from errors.base.core.extensions import ExtensionPoint
from errors.base.web.pages import PageRequest
from errors.logs.models import ErrorLog

# Each gives HTML.
LOG_PANELS: ExtensionPoint[Callable[[PageRequest, ErrorLog], str]] = ExtensionPoint("panels of a log's page")
REPLAY_MEMBERS: ExtensionPoint[Callable[[Actor, ErrorLog], dict[str, Any]]] = ExtensionPoint(
    "replay state of a log"
)
