from django.urls import path

from portal.config.api import ConfigViewSet

api = [
    path("config/export", ConfigViewSet.as_view({"get": "retrieve"})),
    path("config/diff", ConfigViewSet.as_view({"post": "diff"})),
    path("config/apply", ConfigViewSet.as_view({"post": "apply"})),
]
