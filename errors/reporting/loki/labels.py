"""Chooses each log's stream."""

from errors.base.access.models import Application
from errors.base.core.text import clean
from errors.reporting.loki.models import LabelledService

MAX_SERVICES = 100
MAX_NAME_LENGTH = 100


class Labels:
    """Use it inside the feed's transaction, whose lock keeps the count of services exact."""

    def __init__(self) -> None:
        self.slugs = dict(Application.objects.values_list("id", "slug"))
        self.services: dict[int, set[str]] = {application_id: set() for application_id in self.slugs}
        for application_id, name in LabelledService.objects.values_list("application_id", "name"):
            self.services[application_id].add(name)

    def of(self, application_id: int, service_name: str) -> dict[str, str]:
        name = clean(service_name, MAX_NAME_LENGTH) or "unknown"
        known = self.services[application_id]
        if name not in known and len(known) < MAX_SERVICES:
            LabelledService.objects.create(application_id=application_id, name=name)
            known.add(name)
        return {
            "job": "errata",
            "application": self.slugs[application_id],
            "service_name": name if name in known else "other",
        }
