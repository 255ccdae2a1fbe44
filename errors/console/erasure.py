from errors.access.models import Application
from errors.console.models import SavedView
from errors.core.mentions import Mentions


def erase_user(application: Application, user_id: str) -> None:
    """A view that names the user goes with their data."""
    mentions = Mentions(user_id)
    for view in SavedView.objects.filter(application=application):
        texts = [view.name, *(f"{name}={value}" for name, value in view.parameters.items())]
        if any(map(mentions.found_in, texts)):
            view.delete()
