"""The three-way merge behind saving, importing, rolling back and publishing a part.

A change wants something, and knows the base that it was made from. Only what differs between those two is
proposed. A proposal is a conflict when the draft has since moved the same field somewhere else.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from errors.base.core.problems import Conflict
from errors.registry.codes import canonical_code
from errors.registry.content import Content, Part, PublishedCode, digest_of
from errors.registry.diffs import FieldChange, change_of, flattened

# The field of a proposal to add or remove a whole code.
WHOLE = ""
EVERYTHING = "*"


@dataclass(frozen=True)
class Proposal:
    subject: str
    field: str
    # What is there now and what would be: a field's values, or for WHOLE a code and None.
    before: Any
    after: Any
    conflict: bool = False
    # Who saved the unpublished value that is at stake.
    authors: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """Changes with the values, so that an answer counts only for what was shown.

        A conflict's leaves out `after`, which a person may reword while answering.
        """
        return digest_of(self.subject, self.field, self.before, [] if self.conflict else [self.after])

    @property
    def kind(self) -> str:
        return "changed" if self.field else "removed" if self.after is None else "added"

    @property
    def fields(self) -> list[FieldChange]:
        if self.field:
            return [FieldChange(self.field, self.before, self.after)]
        return change_of(self.subject, self.before, self.after).fields


class Unsettled(Conflict):
    def __init__(self, proposals: list[Proposal], undecided: list[Proposal]) -> None:
        conflicts = [
            {"id": each.id, "subject": each.subject, "field": each.field, "authors": each.authors}
            | msgspec.to_builtins({"before": each.before, "after": each.after})
            for each in undecided
        ]
        detail = _("Nothing was saved, because it conflicts with the draft. Choose which values to keep.")
        super().__init__(detail, conflicts=conflicts)
        self.proposals = proposals


@dataclass(frozen=True)
class Choices:
    """Answers to proposals. Each names a proposal's id, a subject or EVERYTHING, and the narrowest wins."""

    take: frozenset[str] = frozenset()
    leave: frozenset[str] = frozenset()
    # Set after a preview: a proposal with no answer was not in it, and is shown before it counts.
    complete: bool = False

    def answer(self, proposal: Proposal) -> bool | None:
        """Whether to take it. None when someone has yet to say."""
        for name in (proposal.id, proposal.subject, EVERYTHING):
            if name in self.leave or name in self.take:
                return name not in self.leave
        return None if proposal.conflict or self.complete else True

    def taken(self, proposals: list[Proposal]) -> list[Proposal]:
        return [each for each in proposals if self.answer(each)]

    def settled(self, proposals: list[Proposal]) -> list[Proposal]:
        """Those to take. Raises Unsettled unless each has an answer."""
        if undecided := [each for each in proposals if self.answer(each) is None]:
            raise Unsettled(proposals, undecided)
        return self.taken(proposals)


NO_CHOICES = Choices()


def names_in(lists: Iterable[str]) -> frozenset[str]:
    """Ids and codes as people type them, with commas between."""
    return frozenset(canonical_code(name) for each in lists for name in each.split(",") if name.strip())


def propose(
    subject: str, *, base: Part | None, current: Part | None, wanted: Part | None
) -> Iterator[Proposal]:
    """None stands for a code that does not exist."""
    if wanted in (base, current):
        return
    if current is None or wanted is None:
        yield Proposal(subject, WHOLE, current, wanted, conflict=current != base)
        return
    # Two people who add the same code both start from the defaults.
    was, now, will = flattened(base or PublishedCode()), flattened(current), flattened(wanted)
    for field in now | will:
        if will.get(field) not in (was.get(field), now.get(field)):
            yield Proposal(subject, field, now.get(field), will.get(field), now.get(field) != was.get(field))


def propose_all(*, base: Content, current: Content, wanted: Content) -> list[Proposal]:
    was, now, will = base.parts(), current.parts(), wanted.parts()
    return [
        proposal
        for subject in sorted(was | will)
        for proposal in propose(
            subject, base=was.get(subject), current=now.get(subject), wanted=will.get(subject)
        )
    ]


def asking(proposals: Iterable[Proposal], doubtful: Callable[[Proposal], object]) -> list[Proposal]:
    """Makes conflicts of the doubtful ones too."""
    return [replace(each, conflict=True) if doubtful(each) else each for each in proposals]


def applied(content: Content, proposals: Iterable[Proposal]) -> Content:
    parts: dict[str, Any] = content.parts()
    for each in proposals:
        parts[each.subject] = (
            with_value(parts[each.subject], each.field, each.after) if each.field else each.after
        )
    return Content.of_parts(parts)


def with_value(part: Part, field: str, value: Any) -> Part:
    """`field` is a dotted path, and None empties it."""
    name, *inner = field.split(".")
    if not inner:
        return part.patched({name: getattr(type(part)(), name) if value is None else value})
    changes: Mapping[str, Any] = {name: {inner[0]: {inner[1]: value or ""}}}
    return part.patched(changes)
