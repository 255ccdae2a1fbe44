"""Turning the draft, or an earlier release, into the release in force."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, NotFound, Unusable
from errors.registry.checks import Finding, findings_in, withdrawn_values
from errors.registry.content import Content, digest_of
from errors.registry.diffs import Change, diff, step_of, summary_of
from errors.registry.drafts import Stale, draft_of, expect, locked_draft
from errors.registry.history import forget_published, with_authors
from errors.registry.live import Published, live_release, published
from errors.registry.merging import Choices, Proposal, applied, names_in, propose_all
from errors.registry.models import Draft, Release
from errors.registry.versions import Version

MAX_NOTE = 2000


@dataclass(frozen=True)
class Plan:
    """What publishing `content` would do."""

    application: Application
    live: Published | None
    content: Content
    imported_version: str
    # As in Draft.
    authors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, application: Application, draft: Draft | None = None) -> "Plan":
        draft = draft or draft_of(application)
        live = live_release(application.pk)
        return cls(application, live, Content.load(draft.content), draft.imported_version, draft.authors)

    def with_content(self, content: Content, imported_version: str = "") -> "Plan":
        return replace(self, content=content, imported_version=imported_version or self.imported_version)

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
        return [
            *findings_in(self.content, live=self.live_content, application=self.application),
            *self._returns(),
        ]

    def _returns(self) -> Iterable[Finding]:
        """Of a draft that kept an edited code through a rollback."""
        newest = list(history(self.application)[:2]) if self.live and self.changes else []
        if len(newest) < 2 or not newest[0].restored_from:
            return []
        return withdrawn_values(self.changes, opened(newest[1]))

    @cached_property
    def proposals(self) -> list[Proposal]:
        """The changes as they can be published or left, one by one."""
        live = self.live_content
        return with_authors(self.authors, propose_all(base=live, current=live, wanted=self.content))

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocking]

    @property
    def highest_version(self) -> Version:
        return max(Version.load(each) for each in (self.live_version, self.imported_version))

    @property
    def step(self) -> str:
        return step_of(self.changes)

    @property
    def version(self) -> str:
        return str(self.highest_version.bumped(self.step))

    @property
    def live_tag(self) -> str:
        return digest_of(self.live_version)

    @property
    def etag(self) -> str:
        """Covers both sides of the diff. A rollback checks only its first half, `live_tag`."""
        return f'"{self.live_tag}-{digest_of(self.content, self.imported_version)}"'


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
    actor: Actor,
    *,
    version: str = "",
    note: str = "",
    only: Collection[str] | None = None,
    leave: Collection[str] = (),
    if_match: str | None = None,
) -> Release | None:
    """None when there is nothing to publish. `if_match` is the etag of the Plan that was shown.

    `only` and `leave` hold codes, or ids of the Plan's proposals. What does not go out stays in the draft.
    """
    draft = locked_draft(actor)
    whole = Plan.of(actor.application, draft)
    expect(if_match, whole.etag)
    choices = Choices(names_in(only or ()), names_in(leave), complete=only is not None)
    if (choices.take | choices.leave) - {
        name for each in whole.proposals for name in (each.id, each.subject)
    }:
        raise Stale(
            _("A chosen change is not in the draft, or has been edited since. Nothing was published.")
        )
    plan = whole.with_content(applied(whole.live_content, choices.taken(whole.proposals)))
    if plan.changes and plan.blockers:
        causes = " ".join(f"{finding.code}: {finding.detail}" for finding in plan.blockers[:10])
        detail = _("The draft cannot be published. %(causes)s") % {"causes": causes}
        raise Unusable(detail, findings=[asdict(finding) for finding in plan.blockers])
    made = create_release(actor, plan, version, note)
    forget_published(draft, live=plan.content, content=whole.content)
    draft.save(update_fields=["authors"])
    return made


def create_release(
    actor: Actor, plan: Plan, version: str, note: str, restored_from: str = ""
) -> Release | None:
    """The caller holds the draft's lock."""
    chosen = Version.parse(version) if version else Version.load(plan.version)
    if not plan.changes:
        return None
    if chosen <= plan.highest_version:
        raise Conflict(
            _("The version must be higher than %(version)s.") % {"version": str(plan.highest_version)}
        )
    made = Release.objects.create(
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
        made.version,
        before={"version": plan.live_version},
        after={"version": made.version, "changed": [change.subject for change in plan.changes]},
        reason=note,
    )
    return made
