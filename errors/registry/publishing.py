"""Turning the draft, or an earlier release, into the release in force."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, NotFound, Unusable
from errors.registry.checks import Finding, findings_in
from errors.registry.content import Content, etag_of
from errors.registry.diffs import Change, diff, step_of, summary_of
from errors.registry.drafts import draft_of, expect, locked_draft, store
from errors.registry.live import Published, live_release, published
from errors.registry.models import Draft, Release
from errors.registry.versions import Version

MAX_NOTE = 2000
_ABSENT: Any = object()


@dataclass(frozen=True)
class Plan:
    """What publishing `content` would do."""

    application: Application
    live: Published | None
    content: Content
    imported_version: str

    @classmethod
    def of(cls, application: Application, draft: Draft | None = None) -> "Plan":
        draft = draft or draft_of(application)
        return cls(
            application, live_release(application.pk), Content.load(draft.content), draft.imported_version
        )

    @property
    def live_content(self) -> Content:
        return self.live.content if self.live else Content()

    @property
    def live_version(self) -> str | None:
        return self.live.version if self.live else None

    @cached_property
    def changes(self) -> list[Change]:
        return diff(self.live_content, self.content)

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_in(self.content, live=self.live_content, application=self.application)

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocking]

    @property
    def highest_version(self) -> Version:
        return max(Version.parse(each or "0.0.0") for each in (self.live_version, self.imported_version))

    @property
    def step(self) -> str:
        return step_of(self.changes)

    @property
    def version(self) -> str:
        return str(self.highest_version.bumped(self.step))

    @property
    def etag(self) -> str:
        """Covers both sides of the diff."""
        return etag_of(self.live_version, self.content, self.imported_version)


def history(application: Application) -> QuerySet[Release]:
    return Release.objects.filter(application=application).defer("content").order_by("-id")


def find_release(application: Application, version: str) -> Release:
    """`live` names the release in force."""
    releases = history(application)
    release = (releases if version == "live" else releases.filter(version=version)).first()
    if release is None and version == "live":
        raise NotFound(_("This application has published no release yet."))
    if release is None:
        raise NotFound(_("There is no version %(version)s.") % {"version": version[:40]})
    return release


def opened(release: Release) -> Published:
    return published(release.pk, release.published_at)


def release_at(application: Application, version: str) -> Published:
    """Also takes `live`, and `draft` for the draft as if it were published."""
    if version != "draft":
        return opened(find_release(application, version))
    draft = draft_of(application)
    plan = Plan.of(application, draft)
    return Published(f"{plan.version}-draft", draft.changed_at, plan.content)


@transaction.atomic
def publish(
    actor: Actor, *, version: str = "", note: str = "", if_match: str | None = None
) -> Release | None:
    """None when the draft equals the live release. `if_match` is the etag of the Plan that was shown."""
    plan = Plan.of(actor.application, locked_draft(actor))
    expect(if_match, plan.etag)
    if plan.changes and plan.blockers:
        causes = " ".join(f"{finding.code}: {finding.detail}" for finding in plan.blockers[:10])
        detail = _("The draft cannot be published. %(causes)s") % {"causes": causes}
        raise Unusable(detail, findings=[asdict(finding) for finding in plan.blockers])
    return _release(actor, plan, version, note)


@transaction.atomic
def restore(
    actor: Actor, old_version: str, *, version: str = "", note: str = "", if_match: str | None = None
) -> Release | None:
    """Publishes an earlier release's content under a new version. No check stands in a rollback's way."""
    draft = locked_draft(actor)
    current = Plan.of(actor.application, draft)
    expect(if_match, current.etag)
    old = opened(find_release(actor.application, old_version))
    plan = Plan(actor.application, current.live, old.content, draft.imported_version)
    release = _release(actor, plan, version, note, restored_from=old.version)
    content = rebased(current.content, live=current.live_content, restored=old.content)
    store(actor, draft, content, "registry.rollback", old.version)
    return release


def rebased(draft: Content, *, live: Content, restored: Content) -> Content:
    """The draft after a rollback: the restored release, plus the edits that were never published.

    Whatever the draft merely shares with the withdrawn release goes back, so that the next publish cannot
    return it to phones. A code that the rollback removes leaves the draft even if it was edited.
    """
    return Content.load(_merged(draft.dump(), live.dump(), restored.dump()))


def _merged(draft: Any, live: Any, restored: Any) -> Any:
    if draft == live:
        return restored
    if not isinstance(draft, dict) or not isinstance(live, dict):
        return draft
    if restored is _ABSENT:
        return _ABSENT
    names = draft | restored
    values = {name: _merged(*(side.get(name, _ABSENT) for side in (draft, live, restored))) for name in names}
    return {name: value for name, value in values.items() if value is not _ABSENT}


def _release(actor: Actor, plan: Plan, version: str, note: str, restored_from: str = "") -> Release | None:
    chosen = Version.parse(version or plan.version)
    if not plan.changes:
        return None
    if chosen <= plan.highest_version:
        raise Conflict(
            _("The version must be higher than %(version)s.") % {"version": str(plan.highest_version)}
        )
    release = Release.objects.create(
        application=actor.application,
        version=str(chosen),
        content=plan.content.dump(),
        summary=summary_of(plan.changes),
        note=note,
        restored_from=restored_from,
        published_by=actor.name,
    )
    audit(
        actor,
        "release.restore" if restored_from else "release.publish",
        release.version,
        before={"version": plan.live_version},
        after={"version": release.version, "changed": [change.subject for change in plan.changes]},
        reason=note,
    )
    return release
