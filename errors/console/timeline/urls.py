from django.urls import path

from errors.base.web.api import Router
from errors.console.timeline.api import TraceViewSet
from errors.console.timeline.pages import timeline_page

router = Router()
router.register("traces", TraceViewSet, basename="trace")

api = router.urls

pages = [path("timeline/", timeline_page, name="timeline")]
