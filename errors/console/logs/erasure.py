"""A view that filters by the user is deleted. One that is only named after them is renamed."""

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.text import clean
from errors.console.logs.models import SavedView
from errors.console.logs.saved_views import MAX_NAME_LENGTH
from errors.search.erasure import filter_names


def count_views(application: Application, user: Mentions) -> int:
    return len(_views(application, user))


def erase_views(application: Application, user: Mentions) -> None:
    for view in _views(application, user):
        if filter_names(user, view.parameters):
            view.delete()
        else:
            # Names are unique.
            suffix = f" #{view.pk}"
            view.name = clean(user.replace(view.name), MAX_NAME_LENGTH - len(suffix)) + suffix
            view.save(update_fields=["name"])


def _views(application: Application, user: Mentions) -> list[SavedView]:
    views = SavedView.objects.filter(application=application)
    return [view for view in views if user.found_in(view.name) or filter_names(user, view.parameters)]
