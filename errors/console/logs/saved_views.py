"""Saves and deletes named filters, and erases a user from them."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.problems import Conflict, Invalid
from errors.base.core.text import clean
from errors.base.web.periods import with_offsets
from errors.console.logs.models import SavedView
from errors.search.erasure import filter_names
from errors.search.filters import TIMES, LogFilter
from errors.search.selection import Selection

MAX_NAME_LENGTH = 60
MAX_VIEWS = 100


def saved_views(actor: Actor) -> QuerySet[SavedView]:
    actor.require(SavedView.access.view)
    return SavedView.objects.filter(application=actor.application).order_by("name")


@transaction.atomic
def save_view(
    actor: Actor, *, name: str, parameters: Mapping[str, str], replace: bool | None = None
) -> SavedView:
    """A taken name is refused unless `replace` is true. By default the actor's own view is replaced."""
    actor.require(SavedView.access.change)
    name = clean(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid(_("Give the view a name of up to %(most)s characters.") % {"most": MAX_NAME_LENGTH})
    given = Selection(actor.application, LogFilter.parse(parameters)).filter.parameters
    kept = {key: clean(value) for key, value in with_offsets(given, TIMES).items()}
    masker = actor.application.masker()
    if any(masker.mask_text(text) != text for text in (name, *kept.values())):
        raise Invalid(_("This view seems to hold a secret, so it was not saved."))
    if saved_views(actor).exclude(name=name).count() >= MAX_VIEWS:
        raise Conflict(_("There are %(most)s saved views already. Delete one first.") % {"most": MAX_VIEWS})
    view, created = SavedView.objects.select_for_update().get_or_create(
        application=actor.application, name=name, defaults={"parameters": kept, "saved_by": actor.name}
    )
    before = None if created else view.parameters
    if view.parameters != kept:
        if not (view.saved_by == actor.name if replace is None else replace):
            raise Conflict(
                "name: " + _("A view with this name exists. Choose another name, or replace that view.")
            )
        view.parameters, view.saved_by = kept, actor.name
        view.save()
    audit(actor, "view.save", name, before=before, after=kept)
    return view


@transaction.atomic
def delete_view(actor: Actor, view_id: int) -> None:
    actor.require(SavedView.access.change)
    view = actor.get(SavedView.objects.all(), id=view_id)
    audit(actor, "view.delete", view.name)
    view.delete()


def count_views(application: Application, user: Mentions) -> int:
    return len(_mentioning(application, user))


def erase_views(application: Application, user: Mentions) -> None:
    """A view that filters by the user is deleted. One that is only named after them is renamed."""
    for view in _mentioning(application, user):
        if filter_names(user, view.parameters):
            view.delete()
        else:
            # Names are unique.
            suffix = f" #{view.pk}"
            view.name = clean(user.replace(view.name), MAX_NAME_LENGTH - len(suffix)) + suffix
            view.save(update_fields=["name"])


def _mentioning(application: Application, user: Mentions) -> list[SavedView]:
    views = SavedView.objects.filter(application=application)
    return [view for view in views if user.found_in(view.name) or filter_names(user, view.parameters)]
