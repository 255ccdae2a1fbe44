from collections.abc import Iterable, Mapping
from datetime import timedelta

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.base.core.sql import lock_until_commit
from errors.logs.environments import PRODUCTION, leading
from errors.logs.feeds import Feed
from errors.logs.models import LogGroup, unchecked_key

NEW_FOR = timedelta(days=1)
TRIAGE_FEED = Feed("triage", expires=True)
# A Triage row, less its count of users.
DECISIONS = (
    *("status", "appeared_at", "environments", "regressed_at", "resolved_at", "resolved_in", "late_logs"),
    *("muted_until", "is_ignored", "assignee_id", "tracker_url"),
)


class Status(models.TextChoices):
    OPEN = "open", pgettext_lazy("group", "Open")
    # Open again, because it failed after it was resolved.
    REGRESSED = "regressed", pgettext_lazy("group", "Regressed")
    RESOLVED = "resolved", pgettext_lazy("group", "Resolved")


class Triage(models.Model):
    """A group's status, assignee and count of users. A group without this row is open."""

    access = Access(view=Permission.READ_LOGS, change=Permission.TRIAGE)

    group = models.OneToOneField(
        LogGroup, models.DO_NOTHING, primary_key=True, related_name="triage", db_constraint=False
    )
    application = unchecked_key(Application)
    status = models.TextField(choices=Status, default=Status.OPEN)
    # When its first log was received or, for imported history, happened. Empty until the feed has seen it.
    # It is new again when it stops being only noise, and when it first reaches production.
    appeared_at = models.DateTimeField(null=True)
    # Where it has failed, noise aside. A first failure anywhere else is a NEW event.
    environments = ArrayField(models.TextField(), default=list, db_default=[])
    regressed_at = models.DateTimeField(null=True)
    # Set only while it is resolved.
    resolved_at = models.DateTimeField(null=True)
    # The release with the fix. Logs of older ones do not reopen it.
    resolved_in = models.TextField(default="", db_default="")
    muted_until = models.DateTimeField(null=True)
    # Its logs all match ignore rules.
    is_ignored = models.BooleanField(default=False, db_default=False)
    tracker_url = models.TextField(default="", db_default="")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # Its rows in AffectedUser.
    users = models.BigIntegerField(default=0)
    # Logs that arrived after the resolution without reopening it.
    late_logs = models.BigIntegerField(default=0)

    class Meta:
        db_table = "group_triage"
        indexes = [
            models.Index(fields=["application", "status", "appeared_at"], name="triage_by_status"),
            models.Index(
                fields=["application", "muted_until"],
                condition=models.Q(muted_until__isnull=False),
                name="triage_muted",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(status=Status.RESOLVED, resolved_at__isnull=False)
                | (~models.Q(status=Status.RESOLVED) & models.Q(resolved_at__isnull=True)),
                name="resolved_has_a_time",
            )
        ]

    @property
    def is_muted(self) -> bool:
        return self.muted_until is not None and self.muted_until > timezone.now()

    @property
    def is_new(self) -> bool:
        if self.appeared_at and (not self.environments or self.appeared_at <= timezone.now() - NEW_FOR):
            return False
        return self.status == Status.OPEN and not self.is_ignored

    @property
    def fails_in_trials_too(self) -> bool:
        return leading(self.environments) != set(self.environments)

    def absorb(self, rows: Iterable["Triage"]) -> None:
        """Takes what it lacks from the groups that are merged into it."""
        for row in list(rows):
            self.appeared_at = min(filter(None, (self.appeared_at, row.appeared_at)), default=None)
            self.environments = list(dict.fromkeys([*self.environments, *row.environments]))
            self.assignee_id = self.assignee_id or row.assignee_id
            self.tracker_url = self.tracker_url or row.tracker_url


def hold_feed() -> None:
    """Waits for the feed's reader, and keeps it out until the commit. Call it before locking any row."""
    lock_until_commit(f"feed {TRIAGE_FEED.name}")


def locked_rows(applications: Mapping[int, int]) -> list[Triage]:
    """Creates and locks groups' Triage rows, in id order so that writers cannot deadlock.

    `applications` maps each group's id to its application's. The lock also orders the feed's work on a
    new log against a resolution that is made at the same time.
    """
    stored = Triage.objects.filter(group__any=applications).order_by("pk")
    if stored.count() < len(applications):
        rows = [Triage(group_id=group, application_id=applications[group]) for group in sorted(applications)]
        # Rewriting a column with itself makes one statement lock the old rows and the new in a single order.
        save_rows(rows, "application")
    return list(stored.select_for_update(no_key=True))


def save_rows(rows: list[Triage], *fields: str) -> None:
    """An upsert, which costs a fraction of what `bulk_update` does."""
    Triage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["group"], update_fields=fields)


class EventKind(models.TextChoices):
    NEW = "new", _("First seen")
    REGRESSED = "regressed", _("Failed again")
    RESOLVED = "resolved", pgettext_lazy("group", "Resolved")
    REOPENED = "reopened", pgettext_lazy("group", "Reopened")
    MUTED = "muted", pgettext_lazy("group", "Muted")
    UNMUTED = "unmuted", pgettext_lazy("group", "Unmuted")
    ASSIGNED = "assigned", pgettext_lazy("group", "Assigned")
    UNASSIGNED = "unassigned", pgettext_lazy("group", "Unassigned")
    NOTE = "note", _("Note")
    LINKED = "linked", _("Tracker link changed")
    MERGED = "merged", _("Merged with")
    UNMERGED = "unmerged", _("Unmerged")
    # By a change of the grouping rule.
    SPLIT = "split", _("Split from")


class GroupEvent(models.Model):
    """A group's history. It outlasts the logs.

    Only the feed writes NEW and REGRESSED, one reader at a time, so a cursor over their ids skips none.
    """

    application = unchecked_key(Application)
    group = models.ForeignKey(LogGroup, models.DO_NOTHING, related_name="events", db_constraint=False)
    kind = models.TextField(choices=EventKind)
    # When it happened. For NEW and REGRESSED that is the log's time, which may be long before `recorded_at`.
    at = models.DateTimeField()
    recorded_at = models.DateTimeField(default=timezone.now)
    # Caused by imported history alone, so it must raise no alert.
    imported = models.BooleanField(default=False)
    # Of NEW and REGRESSED. Empty for a group that appeared as noise, which raises no alert.
    environment = models.TextField(default="", db_default="")
    # Of RESOLVED: the first log or the regression that it ended. Reopening by hand clears it.
    opened_at = models.DateTimeField(null=True)
    # Of MUTED.
    until = models.DateTimeField(null=True)
    actor = models.TextField(default="")
    # The note, the assignee, other groups' short ids, or the release of the fix or of the log that caused it.
    text = models.TextField(default="")

    class Meta:
        db_table = "group_event"
        indexes = [models.Index(fields=["application", "kind", "at"], name="group_event_by_kind")]


NOT_IN_PRODUCTION = ~models.Q(environments__contains=[PRODUCTION])
ELSEWHERE = ~models.Q(environments=[PRODUCTION])


class AffectedUser(models.Model):
    group = unchecked_key(LogGroup)
    application = unchecked_key(Application)
    user_id = models.TextField()
    logs = models.BigIntegerField()
    environments = ArrayField(models.TextField(), default=list, db_default=[])
    # The day on which their last log was received.
    received_on = models.DateField(db_index=True)

    class Meta:
        db_table = "group_user"
        indexes = [
            models.Index(fields=["user_id"], name="groups_of_user"),
            models.Index(fields=["group", "logs"], name="users_by_logs"),
            models.Index(fields=["group"], condition=NOT_IN_PRODUCTION, name="users_not_in_production"),
            models.Index(
                fields=["group"], include=["environments"], condition=ELSEWHERE, name="users_elsewhere"
            ),
        ]
        constraints = [models.UniqueConstraint(fields=["group", "user_id"], name="user_once_per_group")]


class IgnoreRule(models.Model):
    access = Triage.access
    PATTERNS = ("service_name", "error_code", "exception_class", "frame", "route", "environment", "message")

    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    service_name = models.CharField(_("Service"), max_length=200, blank=True)
    error_code = models.CharField(_("Code"), max_length=200, blank=True)
    exception_class = models.CharField(_("Exception"), max_length=200, blank=True)
    frame = models.CharField(
        _("Frame"), max_length=200, blank=True, help_text=_("As a group's page shows it.")
    )
    route = models.CharField(_("Route"), max_length=200, blank=True)
    environment = models.CharField(_("Environment"), max_length=200, blank=True)
    message = models.CharField(_("Message contains"), max_length=300, blank=True)
    note = models.CharField(_("Note"), max_length=300, blank=True)

    class Meta:
        db_table = "group_ignore_rule"

    def __str__(self) -> str:
        return " · ".join(filter(None, (getattr(self, name) for name in self.PATTERNS)))


class FormerGroup(models.Model):
    """A group of an earlier rule, and one that today's rule gives its logs; see `succession`."""

    group = unchecked_key(LogGroup)
    # Empty until its logs have been read.
    successor_id = models.BigIntegerField(null=True, db_index=True)
    # Whether most of its logs go there.
    is_main = models.BooleanField(db_default=False)

    class Meta:
        db_table = "group_former"
