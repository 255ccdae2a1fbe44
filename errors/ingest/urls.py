from errors.access.roles import Permission
from errors.ingest.http import endpoint
from errors.ingest.kinds import SERVER_LOG
from errors.web.fast import FastRoute

fast = [FastRoute(("POST",), "/api/v1/error-logs", endpoint(SERVER_LOG, Permission.INGEST))]
