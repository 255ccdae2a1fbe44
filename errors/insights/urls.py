from errors.access.roles import Permission
from errors.ingest.http import endpoint
from errors.ingest.schema import documented_intake
from errors.insights.kinds import OPERATION_COUNT
from errors.insights.schema import EXAMPLE_COUNT, OperationCountSerializer
from errors.web.fast import FastRoute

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
