"""Creating applications and changing their settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit, snapshot
from errors.base.access.models import Application
from errors.base.core.problems import Forbidden

SETTINGS = [
    "name",
    "languages",
    "hosts",
    "path_prefix",
    "never_replay_routes",
    "tenant_headers",
    "masked_keys",
    "masked_patterns",
]


@transaction.atomic
def create_application(actor: Actor, *, slug: str, name: str) -> Application:
    """For a superuser or the command line. Raises ValidationError for a bad or taken slug."""
    if actor.user and not actor.user.is_superuser:
        raise Forbidden(_("Only a superuser can add an application."))
    application = Application(slug=slug, name=name)
    application.full_clean()
    application.save()
    audit(replace(actor, application=application), "application.create", slug, after=snapshot(application))
    return application


@transaction.atomic
def change_application(actor: Actor, changes: Mapping[str, Any]) -> Application:
    """Raises ValidationError for a bad value."""
    actor.require(Application.access.change)
    application = Application.objects.select_for_update(no_key=True).get(pk=actor.application.pk)
    before = snapshot(application)
    for name in changes.keys() & SETTINGS:
        setattr(application, name, changes[name])
    application.full_clean()
    application.save(update_fields=SETTINGS)
    audit(actor, "application.change", application.slug, before=before, after=snapshot(application))
    return application
