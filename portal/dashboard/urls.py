"""The page itself is the admin site's index."""

from django.urls import path

from portal.dashboard.api import Dashboard

api = [path("dashboard", Dashboard.as_view())]
