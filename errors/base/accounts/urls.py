from django.urls import path

from errors.base.accounts import api as endpoints
from errors.base.accounts import sso
from errors.base.web.api import Router

router = Router()
router.register("keys", endpoints.KeyViewSet)
router.register("audit-log", endpoints.AuditViewSet)
router.register("people", endpoints.PersonViewSet)

api = [
    *router.urls,
    path("application", endpoints.SettingsViewSet.as_view({"get": "retrieve", "patch": "partial_update"})),
]

pages = [path("sso/", sso.start, name="sso-start"), path("sso/callback/", sso.callback)]
