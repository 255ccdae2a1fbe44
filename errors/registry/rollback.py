"""Publishing an earlier release again, and what that does to the draft."""

from dataclasses import dataclass

from django.db import transaction

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.registry.content import Content
from errors.registry.drafts import draft_of, expect, locked_draft, store
from errors.registry.history import with_authors
from errors.registry.live import Published
from errors.registry.merging import NO_CHOICES, Choices, Proposal, applied, propose_all
from errors.registry.models import Draft, Release
from errors.registry.publishing import Plan, create_release, find_release, opened


@dataclass(frozen=True)
class Rollback:
    restored: Published
    # Of publishing the restored content.
    plan: Plan
    # For the draft, so that the next publish cannot return what is withdrawn.
    proposals: list[Proposal]

    @classmethod
    def to(cls, application: Application, version: str, draft: Draft | None = None) -> "Rollback":
        draft = draft or draft_of(application)
        restored, current = opened(find_release(application, version)), Plan.of(application, draft)
        proposals = propose_all(base=current.live_content, current=current.content, wanted=restored.content)
        return cls(restored, current.with_content(restored.content), with_authors(draft.authors, proposals))

    @property
    def conflicts(self) -> list[Proposal]:
        """Unpublished edits of what the rollback changes. They stay unless someone gives them up."""
        return [each for each in self.proposals if each.conflict]


@transaction.atomic
def restore(
    actor: Actor,
    old_version: str,
    *,
    version: str = "",
    note: str = "",
    choices: Choices = NO_CHOICES,
    if_match: str | None = None,
) -> Release | None:
    """Publishes an earlier release's content under a new version. No check or conflict stands in its way.

    `if_match` is a Plan's etag, of which only the live version counts.
    """
    draft = locked_draft(actor)
    rollback = Rollback.to(actor.application, old_version, draft)
    if if_match is not None and rollback.plan.live_tag not in if_match:
        expect(if_match, rollback.plan.etag)
    made = create_release(actor, rollback.plan, version, note, restored_from=rollback.restored.version)
    taken = [each for each in rollback.proposals if not each.conflict or choices.answer(each)]
    store(
        actor,
        draft,
        applied(Content.load(draft.content), taken),
        "registry.rollback",
        rollback.restored.version,
    )
    return made
