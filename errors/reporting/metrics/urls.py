from errors.base.web.api import Router
from errors.ingest.views import ingest_path
from errors.reporting.metrics import api as endpoints
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.schema import EXAMPLE_COUNT, OperationCountSerializer

router = Router()
router.register("metrics", endpoints.MetricViewSet)

api = [
    *router.urls,
    ingest_path(
        "operation-counts",
        OPERATION_COUNT,
        summary="Add counts of attempts",
        record=OperationCountSerializer,
        example=EXAMPLE_COUNT,
    ),
]
