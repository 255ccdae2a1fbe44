from django.urls import path

from replay.deadletters import api as endpoints
from replay.deadletters import pages as views

api = [
    path("dead-letter-sources", endpoints.Sources.as_view()),
    path("dead-letter-sources/<int:source_id>", endpoints.Source.as_view()),
]

pages = [
    path("sources/kafka/", views.source_list, name="kafka-sources"),
    path("sources/kafka/add/", views.source_form, name="kafka-source-add"),
    path("sources/kafka/<int:source_id>/", views.source_form, name="kafka-source"),
    path("sources/kafka/<int:source_id>/delete/", views.source_delete, name="kafka-source-delete"),
]
