"""Makes an application's settings what a document says: all of it or none.

A diff is the same work, rolled back: it has the same refusals, and shows values as they would be stored.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.base.core.sql import lock_until_commit
from errors.base.web.api import validated
from errors.base.web.filters import refuse_unknown
from errors.base.web.responses import as_problem
from portal.config.changes import changes_between, snapshot_of
from portal.config.exporting import items_of
from portal.config.references import resolved
from portal.config.section import Section, Values
from portal.config.sections import SECTIONS

MAX_ITEMS = 500


@transaction.atomic
def apply_config(
    actor: Actor, config: Any, *, variables: Mapping[str, str], prune: bool = False, dry_run: bool = False
) -> Values:
    """Answers as `ConfigOutcomeSerializer`. A section or a field that the document lacks stays as it is."""
    actor.require(Application.access.change)
    if not isinstance(config, dict):
        raise Invalid("The settings must be an object of sections, as `errata config export` writes them.")
    refuse_unknown(config, [section.name for section in SECTIONS])
    lock_until_commit(f"config of {actor.application.pk}")
    before, run = snapshot_of(actor.application), _Run(actor, variables, prune)
    for section in SECTIONS:
        if section.name in config:
            run.apply(section, config[section.name])
    changes = list(changes_between(before, snapshot_of(actor.application)))
    if dry_run:
        transaction.set_rollback(True)
    elif changes:
        changed = {change["section"] for change in changes}
        for section in SECTIONS:
            if section.after_changes and section.name in changed:
                section.after_changes(run.actor.application)
        counts = Counter(change["action"] for change in changes)
        audit(run.actor, "config.apply", actor.application.slug, after=counts)
    return {"changes": changes, "kept": run.kept, "notes": run.notes}


@dataclass
class _Run:
    actor: Actor
    variables: Mapping[str, str]
    prune: bool
    # Rows that the document lacks, without `prune`.
    kept: list[Values] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def apply(self, section: Section, content: Any) -> None:
        items, rows = _items(section, content), section.rows(self.actor.application)
        matched = _matched(section, items, rows)
        for row in rows:
            if row in matched.values():
                continue
            if self.prune and section.delete:
                with _blaming(f"{section.name}, {section.label(row)}"):
                    section.delete(self.actor, row)
            else:
                self.kept.append({"section": section.name, "item": section.label(row)})
        # Changes first: one may free an environment for a new target.
        for place in sorted(items, key=lambda place: place not in matched):
            with _blaming(place):
                self._save(section, items[place], matched.get(place))
        # Later sections go by the application's new prefix and masking.
        self.actor = replace(self.actor, application=Application.objects.get(pk=self.actor.application.pk))

    def _save(self, section: Section, item: Values, row: Any) -> None:
        stored = section.read(row) if row else {}
        given, notes = resolved(section, item, stored, self.variables)
        self.notes += notes
        if row and not _differences(given, stored):
            return
        values = validated(section.serializer, given, partial=bool(row))
        with transaction.atomic():
            section.save(self.actor, row, values)
            # It was only spelled another way, such as 702 for ERR-702, and so leaves no audit row.
            if row and section.read(section.model._default_manager.get(pk=row.pk)) == stored:
                transaction.set_rollback(True)


def _items(section: Section, content: Any) -> dict[str, Values]:
    """By their place, as a refusal names it."""
    if section.single:
        items = {section.name: content}
    elif isinstance(content, list) and len(content) <= MAX_ITEMS:
        items = {_place(section, number, item): item for number, item in enumerate(content, 1)}
    else:
        raise Invalid(f"{section.name}: Give a list of up to {MAX_ITEMS} items, or [] for none.")
    for place, item in items.items():
        with _blaming(place):
            if not isinstance(item, dict):
                raise Invalid("Give an object of settings.")
            refuse_unknown(item, section.fields)
    return items


def _place(section: Section, number: int, item: Any) -> str:
    name = item.get(section.identity[0]) if isinstance(item, dict) else None
    return f"{section.name}, item {number}" + (f" ({name[:60]})" if name and isinstance(name, str) else "")


def _matched(section: Section, items: dict[str, Values], rows: list[Any]) -> dict[str, Any]:
    """Each item's row, if it has one. Where several could be meant, the closest go together."""
    pairs, exported = [], items_of(section, rows)
    for place, item in items.items():
        with _blaming(place):
            named = {name: item[name] for name in section.identity if name in item}
            identity = validated(section.serializer, named, partial=True)
        pairs += [
            (_differences(item, stored), -len(item), place, row)
            for row, stored in zip(rows, exported, strict=True)
            if section.stands_for(row, identity)
        ]
    matched: dict[str, Any] = {}
    taken = set()
    for *_closeness, place, row in sorted(pairs, key=lambda pair: pair[:2]):
        if place not in matched and row.pk not in taken:
            matched[place] = row
            taken.add(row.pk)
    return matched


def _differences(item: Values, stored: Values) -> int:
    return sum(name not in stored or value != stored[name] for name, value in item.items())


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (problem := as_problem(error)) is None:
            raise
        raise type(problem)(f"{place}: {problem}") from error
