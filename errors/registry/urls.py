from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.registry.directory import PATH
from errors.registry.endpoints import codes, draft, history, published, releases
from errors.registry.models import Draft
from errors.registry.pages import codes as code_pages
from errors.registry.pages import editor
from errors.registry.pages import files as file_pages
from errors.registry.pages import history as history_pages
from errors.registry.pages import releases as release_pages

router = Router()
router.register("error-codes", codes.CodeViewSet, basename="error-code")
router.register("registry", draft.DraftViewSet, basename="registry")
router.register("registry/history", history.EditViewSet)
router.register("releases", releases.ReleaseViewSet)

api = [
    path(PATH, published.ErrorDirectory.as_view(), name="error-directory"),
    path(f"{PATH}/draft", published.DraftDirectory.as_view({"get": "retrieve"}), name="draft-directory"),
    path("error-mappings", published.ErrorMappings.as_view({"get": "retrieve"})),
    *router.urls,
]

# No code is spelled "-", so these pages never hide one.
pages = [
    path("codes/", code_pages.code_list, name="codes"),
    path("codes/-/map/", code_pages.code_map, name="code-map"),
    path("codes/-/inbox/", code_pages.code_inbox, name="code-inbox"),
    path("codes/-/inbox/dismiss/", code_pages.code_dismiss, name="code-dismiss"),
    path("codes/-/inbox/undismiss/", code_pages.code_undismiss, name="code-undismiss"),
    path("codes/-/history/", history_pages.history_page, name="code-history"),
    path("codes/-/history/<int:edit_id>/restore/", history_pages.restore_value, name="code-restore"),
    path("codes/-/settings/", code_pages.registry_settings, name="code-settings"),
    path("codes/-/import/", file_pages.import_page, name="code-import"),
    path("codes/-/import/confirm/", file_pages.import_confirm, name="code-import-confirm"),
    path("codes/-/export/", file_pages.download, name="code-export"),
    path("codes/-/add/", editor.code_add, name="code-add"),
    path("codes/-/register/", editor.code_register, name="code-register"),
    path("codes/-/remove/", editor.code_remove, name="code-remove"),
    path("codes/-/revert/", editor.code_revert, name="code-revert"),
    path("codes/<anytext:code>/", editor.code_page, name="code"),
    path("releases/", release_pages.release_list, name="releases"),
    path("releases/publish/", release_pages.release_publish, name="release-publish"),
    path("releases/compare/", release_pages.release_compare, name="release-compare"),
    path("releases/<str:version>/", release_pages.release_page, name="release"),
    path("releases/<str:version>/restore/", release_pages.release_restore, name="release-restore"),
]

menu = [
    MenuItem(Section.REGISTRY, 10, _("Codes"), "tag", "codes", Draft.access.view),
    MenuItem(
        Section.REGISTRY,
        20,
        _("Versions"),
        "rocket_launch",
        "releases",
        Draft.access.view,
    ),
]
