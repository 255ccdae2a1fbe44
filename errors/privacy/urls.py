from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.privacy import api as endpoints
from errors.privacy import pages as views
from errors.privacy.models import Erasure

router = Router()
router.register("erasures", endpoints.ErasureViewSet)

api = [*router.urls, path("data-care", endpoints.DataCareViewSet.as_view({"get": "retrieve"}))]

pages = [path("data-care/", views.data_care, name="data-care")]

menu = [MenuItem(Section.SETTINGS, 70, _("Data care"), "shield_lock", "data-care", Erasure.access.view)]
