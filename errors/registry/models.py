from functools import cached_property
from typing import Any

import msgspec
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from errors.base.access.actions import LABELS
from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.registry.content import SETTINGS, Content, Part, PublishedCode
from errors.registry.diffs import Change, change_of

STARTER_NOTE = gettext_noop("The starter registry")


class Draft(models.Model):
    """The registry as its editors have left it. Every change and every publish locks this row."""

    access = Access(view=Permission.VIEW, change=Permission.EDIT_REGISTRY)

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")
    content = models.JSONField(default=dict)
    # What an imported directory called itself. Phones hold it, so the next release must be higher.
    imported_version = models.CharField(max_length=32, default="")
    changed_at = models.DateTimeField(default=timezone.now)
    # Who saved each unpublished value: {"ERR-702": {"texts.ru.title": "olga"}}.
    authors = models.JSONField(default=dict)
    # Someone has edited it, or has chosen what to start with.
    started = models.BooleanField(default=False)


class Edit(models.Model):
    """One change to a code or to the settings in the draft, with the whole of it before and after."""

    access = Draft.access

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    subject = models.CharField(max_length=64)
    # Null where the code does not exist.
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    # As in the audit log.
    action = models.CharField(max_length=100)
    made_by = models.CharField(max_length=200)
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["application", "subject", "-id"], name="edit_newest")]

    @cached_property
    def old(self) -> Part | None:
        return self._part(self.before)

    @cached_property
    def new(self) -> Part | None:
        return self._part(self.after)

    @cached_property
    def change(self) -> Change:
        return change_of(self.subject, self.old, self.new)

    @property
    def label(self) -> str:
        return str(LABELS[self.action])

    def _part(self, stored: Any) -> Part | None:
        if stored is None:
            return None
        return Content.load(stored) if self.subject == SETTINGS else msgspec.convert(stored, PublishedCode)


class ExportBase(models.Model):
    """A state that files were exported from. Kept for good, since a file may come back at any time."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=40)
    content = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "name"], name="export_base_once")]


class DismissedCode(models.Model):
    """Occurs in logs, and is kept out of the inbox."""

    access = Draft.access

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    code = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "code"], name="code_dismissed_once")]


class Release(models.Model):
    """The newest is in force. A trigger refuses to change or delete a row."""

    access = Draft.access

    application = models.ForeignKey(Application, models.PROTECT, related_name="releases", db_index=False)
    version = models.CharField(max_length=40)
    content = models.JSONField()
    # How many codes were added, changed and removed.
    summary = models.JSONField(default=dict)
    note = models.TextField(default="")
    restored_from = models.CharField(max_length=40, default="")
    published_by = models.CharField(max_length=200)
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "version"], name="version_used_once")]
        indexes = [models.Index(fields=["application", "-id"], name="release_newest")]

    def __str__(self) -> str:
        return self.version

    @property
    def shown_note(self) -> str:
        return gettext(self.note) if self.note == STARTER_NOTE else self.note
