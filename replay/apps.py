from typing import Any

from django.apps import AppConfig
from django.core import checks


class ReplayConfig(AppConfig):
    name = "replay"

    def ready(self) -> None:
        checks.register(check_lease_chain)


def check_lease_chain(**_: Any) -> list[checks.Error]:
    from replay.delivery.leases import broken_links
    from replay.models.targets import MAX_TIMEOUT_SECONDS

    hint = "Raise the longer limit, or shorten the step in replay/delivery/leases.py."
    return [checks.Error(link, hint=hint, id="replay.E001") for link in broken_links(MAX_TIMEOUT_SECONDS)]
