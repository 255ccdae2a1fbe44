from errors.base.access.roles import Permission
from errors.base.web.api import Router
from errors.base.web.fast import FastRoute
from errors.ingest.http import endpoint
from errors.ingest.schema import documented_intake
from errors.reporting.metrics import api as endpoints
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.schema import EXAMPLE_COUNT, OperationCountSerializer

fast = [FastRoute(("POST",), "/api/v1/operation-counts", endpoint(OPERATION_COUNT, Permission.INGEST))]

documented = [
    documented_intake(
        "operation-counts",
        Permission.INGEST,
        summary="Add counts of attempts",
        record=OperationCountSerializer,
        example=EXAMPLE_COUNT,
    )
]

router = Router()
router.register("metrics", endpoints.MetricViewSet)

api = [
    *router.urls,
]
