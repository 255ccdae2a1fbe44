from django.urls import path

from portal.incidents import pages as views
from portal.incidents.api import IncidentViewSet

api = [path("incident-report", IncidentViewSet.as_view({"get": "retrieve"}))]

pages = [
    path("incident/", views.report_page, name="incident"),
    path("incident/markdown/", views.report_file, name="incident-markdown"),
]
