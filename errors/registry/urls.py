from django.urls import path

from errors.registry.directory import PATH
from errors.registry.endpoints import codes, published, releases
from errors.registry.front import front
from errors.web.fast import FastRoute

api = [
    path(PATH, published.ErrorDirectory.as_view()),
    path(f"{PATH}/draft", published.DraftDirectory.as_view()),
    path("error-mappings", published.ErrorMappings.as_view()),
    path("error-codes", codes.Codes.as_view()),
    path("error-codes/<str:code>", codes.Code.as_view()),
    path("error-codes/<str:code>/register", codes.CodeRegistration.as_view()),
    path("error-codes/<str:code>/revert", codes.CodeReversal.as_view()),
    path("registry/settings", codes.RegistrySettings.as_view()),
    path("registry/inbox", codes.CodeInbox.as_view()),
    path("releases", releases.Releases.as_view()),
    path("releases/next", releases.NextRelease.as_view()),
    path("releases/<str:version>", releases.OneRelease.as_view()),
    path("releases/<str:version>/diff/<str:other>", releases.ReleaseDiff.as_view()),
]

fast = [
    FastRoute(("GET", "HEAD", "OPTIONS"), f"/api/v1/{PATH}", front.answer),
    FastRoute(("GET", "HEAD"), "/(healthz|readyz)", front.warm_up),
]
