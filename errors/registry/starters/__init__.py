"""Ready-made registries, kept beside this file in the import format."""

import json
from importlib.resources import files

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.access.actors import SYSTEM, Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict
from errors.registry.content import Content
from errors.registry.diffs import diff, summary_of
from errors.registry.drafts import locked_draft, store
from errors.registry.models import STARTER_NOTE, Draft, Release
from errors.registry.publishing import publish

STARTERS = ("default", "field")


def starter_file(name: str) -> bytes:
    return files(__name__).joinpath(f"{name}.json").read_bytes()


def starter_content(name: str) -> Content:
    return Content.load(json.loads(starter_file(name)))


@transaction.atomic
def publish_starter(actor: Actor, name: str) -> Release | None:
    """Replaces the application's draft with a starter and publishes it. Repeating it is harmless."""
    store(actor, locked_draft(actor), starter_content(name), "registry.import", name)
    return publish(actor, note=STARTER_NOTE)


def is_unstarted(application: Application) -> bool:
    return not Draft.objects.filter(application=application, started=True).exists()


@transaction.atomic
def start_registry(actor: Actor, *, with_sample: bool) -> None:
    """Publishes the sample, or an empty registry in its place. Refuses once there is work to lose."""
    draft = locked_draft(actor)
    if draft.started:
        raise Conflict(_("The registry is already in use, so nothing was changed."))
    draft.started = True
    content = starter_content("default") if with_sample else Content()
    if content == Content.load(draft.content):
        audit(actor, "registry.start", actor.application.slug)
    store(actor, draft, content, "registry.start", actor.application.slug)
    publish(actor, note=STARTER_NOTE if with_sample else "")


@transaction.atomic
def seed_default_application() -> None:
    """Acts once. The draft row outlives any edit, so later migrations leave the registry alone."""
    application = Application.objects.get(slug=Application.DEFAULT)
    content = starter_content("default")
    if Draft.objects.get_or_create(application=application, defaults={"content": content.dump()})[1]:
        Release.objects.create(
            application=application,
            version="1.0.0",
            content=content.dump(),
            summary=summary_of(diff(Content(), content)),
            note=STARTER_NOTE,
            published_by=SYSTEM,
        )
