"""The command that sends a first log. It has a key of its own, so that it works as pasted."""

import json
import shlex

from django.conf import settings
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.access.actors import Actor
from errors.base.access.keys import create_key
from errors.base.access.models import ApiKey
from errors.base.access.roles import Role
from errors.base.web.pages import PageRequest, page, render_secret
from errors.ingest.schema import EXAMPLE_LOG


def new_first_log_command(actor: Actor) -> str:
    _row, key = create_key(actor, role=Role.INGEST, name="First key")
    address = f"{settings.PUBLIC_URL}/api/v1/error-logs"
    # As production's, it would hide the logs and silence the alerts of a team that has only staging so far.
    log = json.dumps(EXAMPLE_LOG | {"environment": "demo"})
    return shlex.join(["curl", address, "-H", f"Authorization: Bearer {key}", "-d", log])


@page(ApiKey.access.change)
@require_POST
def first_log_command(request: PageRequest) -> HttpResponse:
    return render_secret(
        request,
        title=_("Paste this into a terminal"),
        secret=new_first_log_command(request.actor),
        parent=(_("Dashboard"), reverse("admin:index")),
    )
