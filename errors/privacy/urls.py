from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.menu import MenuItem, Section
from errors.privacy import api as endpoints
from errors.privacy import pages as views

api = [
    path("data-care", endpoints.DataCare.as_view()),
    path("erasures", endpoints.Erasures.as_view()),
    path("erasures/preview", endpoints.ErasurePreview.as_view()),
    path("erasures/<int:erasure_id>", endpoints.OneErasure.as_view()),
]

pages = [path("data-care/", views.data_care, name="data-care")]

menu = [MenuItem(Section.SETTINGS, 70, _("Data care"), "shield_lock", "data-care", Permission.ERASE)]
