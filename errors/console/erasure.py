import re

from errors.access.models import Application
from errors.console.models import SavedView


def erase_user(application: Application, user_id: str) -> None:
    """A view that names the user goes with their data."""
    mention = re.compile(rf"(?<![\w-]){re.escape(user_id)}(?![\w-])")
    for view in SavedView.objects.filter(application=application):
        if any(mention.search(view.parameters.get(name, "")) for name in ("q", "user_id")):
            view.delete()
