"""The Sources page and the SQL inbox."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from errors.base.web.pages import PageRequest, Parent, page, render_page, render_secret
from errors.ingest.ignored import recently_ignored
from errors.ingest.sources.cards import ACCESS, source_cards
from errors.ingest.sources.inbox import setup
from errors.ingest.sources.models import Inbox


def sources_parent() -> Parent:
    return _("Sources"), reverse("sources")


@page(ACCESS.view)
def source_list(request: PageRequest) -> HttpResponse:
    cards, ignored = source_cards(request.actor), recently_ignored(request.actor)
    return render_page(request, "sources/sources.html", title=_("Sources"), cards=cards, ignored=ignored)


@page(Inbox.access.change)
def inbox_page(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        opened, password = setup.open_inbox(request.actor)
        if password:
            parent = (_("SQL inbox"), reverse("sql-inbox"))
            secret = setup.connection_url(opened, password)
            return render_secret(request, title=_("Connection string"), secret=secret, parent=parent)
        messages.info(request, _("The inbox is open. Only your database administrator can set its password."))
        return redirect("sql-inbox")
    inbox = setup.inbox_of(request.actor)
    return render_page(
        request,
        "sources/inbox.html",
        title=_("SQL inbox"),
        parent=sources_parent(),
        inbox=inbox,
        address=inbox and setup.connection_url(inbox, None),
        private=setup.is_private_database(),
    )


@page(Inbox.access.change)
@require_POST
def inbox_close(request: PageRequest) -> HttpResponse:
    setup.close_inbox(request.actor)
    messages.success(request, _("The inbox is closed."))
    return redirect("sql-inbox")
