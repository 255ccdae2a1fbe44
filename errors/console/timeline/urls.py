from django.urls import path

from errors.console.timeline import api as endpoints
from errors.console.timeline.pages import timeline_page

api = [
    path("traces", endpoints.Traces.as_view()),
    # The registry's converter: unlike `path`, it also matches line breaks.
    path("traces/<anytext:correlation_id>", endpoints.Trace.as_view()),
]

pages = [path("timeline/", timeline_page, name="timeline")]
