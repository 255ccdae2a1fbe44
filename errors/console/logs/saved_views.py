"""Saves and deletes named filters."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import Permission
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.text import clean
from errors.console.logs.models import SavedView
from errors.search.filters import LogFilter

MAX_NAME_LENGTH = 60
MAX_VIEWS = 100


def saved_views(actor: Actor) -> QuerySet[SavedView]:
    actor.require(Permission.READ_LOGS)
    return SavedView.objects.filter(application=actor.application).order_by("name")


@transaction.atomic
def save_view(actor: Actor, *, name: str, parameters: Mapping[str, str]) -> SavedView:
    """Replaces the view of that name, if there is one."""
    actor.require(Permission.TRIAGE)
    name = clean(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid(_("Give the view a name of up to %(most)s characters.") % {"most": MAX_NAME_LENGTH})
    log_filter = LogFilter.parse(parameters)
    kept = {key: clean(value) for key, value in log_filter.parameters.items()}
    masker = actor.application.masker()
    if any(masker.mask_text(text) != text for text in (name, *kept.values())):
        raise Invalid(_("This view seems to hold a secret, so it was not saved."))
    if saved_views(actor).exclude(name=name).count() >= MAX_VIEWS:
        raise Conflict(_("There are %(most)s saved views already. Delete one first.") % {"most": MAX_VIEWS})
    view, _created = SavedView.objects.update_or_create(
        application=actor.application, name=name, defaults={"parameters": kept}
    )
    audit(actor, "view.save", name, after=kept)
    return view


@transaction.atomic
def delete_view(actor: Actor, view_id: int) -> None:
    actor.require(Permission.TRIAGE)
    view = actor.get(SavedView.objects.all(), id=view_id)
    audit(actor, "view.delete", view.name)
    view.delete()
