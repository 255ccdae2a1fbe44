from django.http import HttpResponse
from django.utils.translation import gettext as _

from errors.access.roles import Permission
from errors.web.pages import PageRequest, page, render_page


@page(Permission.VIEW)
def dashboard(request: PageRequest) -> HttpResponse:
    return render_page(request, "web/page.html", title=_("Dashboard"))
