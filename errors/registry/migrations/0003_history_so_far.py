"""Fills the history from the releases and the draft, and the draft's authors from the audit log."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations

DRAFT_ACTIONS = [
    "code.create",
    "code.change",
    "code.remove",
    "code.revert",
    "registry.settings",
    "registry.import",
]


def parts(content: Any) -> Any:
    settings = {name: value for name, value in content.items() if name != "codes"}
    return content.get("codes", {}) | {"(settings)": settings}


def differences(old: Any, new: Any) -> Iterator[dict[str, Any]]:
    before, after = parts(old), parts(new)
    for subject in sorted(before | after):
        # A draft that was never saved has no settings at all.
        if before.get(subject) != after.get(subject) and {} not in (before.get(subject), after.get(subject)):
            yield {"subject": subject, "before": before.get(subject), "after": after.get(subject)}


def action_of(change: dict[str, Any]) -> str:
    if change["subject"] == "(settings)":
        return "registry.settings"
    return "code.remove" if change["after"] is None else "code.change" if change["before"] else "code.create"


def fill(apps: Any, schema_editor: Any) -> None:
    edit, release = apps.get_model("registry", "Edit"), apps.get_model("registry", "Release")
    for draft in apps.get_model("registry", "Draft").objects.all():
        own = {"application_id": draft.application_id}
        live: Any = {}
        entries = apps.get_model("access", "AuditEntry").objects.filter(**own, action__in=DRAFT_ACTIONS)
        for each in release.objects.filter(**own).order_by("id").iterator(10):
            action = "release.restore" if each.restored_from else "release.publish"
            made = {"action": action, "made_by": each.published_by, "made_at": each.published_at}
            edit.objects.bulk_create(
                edit(**own, **made, **change) for change in differences(live, each.content)
            )
            live = each.content
        pending = {change["subject"]: change for change in differences(live, draft.content)}
        # A rollback leaves unpublished edits in the draft, so only a publish ends their authorship.
        published = release.objects.filter(**own, restored_from="").order_by("id").last()
        latest = {}
        for entry in (entries.filter(at__gt=published.published_at) if published else entries).order_by("id"):
            for subject, fields in (entry.after or {}).items():
                if subject in pending and isinstance(fields, dict):
                    draft.authors.setdefault(subject, {}).update(dict.fromkeys(fields, entry.actor))
                    latest[subject] = entry.at
        edit.objects.bulk_create(
            edit(
                **own,
                **change,
                action=action_of(change),
                made_by=", ".join(sorted(set(draft.authors.get(subject, {}).values())))[:200],
                made_at=latest.get(subject, draft.changed_at),
            )
            for subject, change in pending.items()
        )
        draft.started = True
        draft.save(update_fields=["authors", "started"])


class Migration(migrations.Migration):
    dependencies = [("registry", "0002_history")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
