"""Writes an application's settings as a document."""

from typing import Any

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from portal.config.references import with_references
from portal.config.section import Section, Values
from portal.config.sections import SECTIONS


def export_config(actor: Actor) -> Values:
    actor.require(Application.access.change)
    document: Values = {}
    for section in SECTIONS:
        items = items_of(section, section.rows(actor.application))
        document[section.name] = items[0] if section.single else items
    audit(actor, "config.export", actor.application.slug)
    return document


def items_of(section: Section, rows: list[Any]) -> list[Values]:
    taken: set[str] = set()
    return [with_references(section, section.label(row), section.read(row), taken) for row in rows]
