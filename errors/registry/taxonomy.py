"""Domains and layers: where a code belongs, what that is called, and whose it is."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.registry.codes import digits_of
from errors.registry.content import Area, Content
from errors.registry.live import live_content

DOMAINS = {
    4: _("Authentication"),
    6: _("Partner integrations"),
    7: _("Ingestion"),
    8: _("AI and media inference"),
    9: _("State engine"),
}
LAYERS = {
    0: _("Validation"),
    1: _("Transport and broker"),
    2: _("Persistence"),
    3: _("External API and webhooks"),
}


@dataclass(frozen=True)
class Taxonomy:
    content: Content

    @classmethod
    def of(cls, application: Application) -> "Taxonomy":
        """As published."""
        return cls(live_content(application.pk))

    def domain(self, code: str) -> int | None:
        return digits_of(code)[0]

    def layer(self, code: str) -> int | None:
        entry = self.content.codes.get(code)
        return entry.layer if entry and entry.layer is not None else digits_of(code)[1]

    def domain_area(self, number: int | None) -> Area:
        return self.content.domains.get(str(number), Area())

    def layer_area(self, number: int | None) -> Area:
        return self.content.layers.get(str(number), Area())

    def domain_name(self, number: int | None) -> str:
        if number is None:
            return str(_("No domain"))
        return self.domain_area(number).name or str(DOMAINS.get(number) or _("Domain %(n)s") % {"n": number})

    def layer_name(self, number: int | None) -> str:
        if number is None:
            return str(_("No layer"))
        return self.layer_area(number).name or str(LAYERS.get(number) or _("Layer %(n)s") % {"n": number})

    def team(self, code: str) -> str:
        """The code's own owner, else its domain's team, else its layer's; "" when there is none."""
        entry = self.content.codes.get(code)
        owner = entry.owner if entry else ""
        return owner or self.domain_area(self.domain(code)).team or self.layer_area(self.layer(code)).team
