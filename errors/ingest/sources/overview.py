"""Every way in, for the Sources page."""

from collections.abc import Callable
from dataclasses import dataclass

from errors.base.access.actors import Actor
from errors.base.access.roles import Permission
from errors.base.core.extensions import ExtensionPoint


@dataclass(frozen=True, kw_only=True)
class SourceCard:
    name: str
    order: int
    # A Material Symbols name.
    icon: str
    title: str
    summary: str
    # What to paste, with KEY where a key goes.
    snippet: str
    status: str = ""
    tone: str = "muted"
    # The page that sets it up, and its button.
    url_name: str
    action: str


def roads(actor: Actor) -> list[SourceCard]:
    actor.require(Permission.MANAGE)
    return sorted((describe(actor) for describe in SOURCE_CARDS), key=lambda road: road.order)


SOURCE_CARDS: ExtensionPoint[Callable[[Actor], SourceCard]] = ExtensionPoint("cards of the Sources page")
