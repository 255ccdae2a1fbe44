"""What services fetch to turn an exception into a code and a status."""

import msgspec

from errors.base.access.models import Application
from errors.registry.caching import FRESHNESS, Cacheable
from errors.registry.publishing import find_release, opened

UNKNOWN_STATUS = 500


def mappings_of(application: Application) -> Cacheable:
    release = opened(find_release(application, "live"))
    mappings = [
        {
            "error_code": code,
            "http_status": entry.http_status or UNKNOWN_STATUS,
            "exception_classes": [] if entry.deprecated else entry.exception_classes,
            "endpoints": entry.endpoints,
        }
        for code, entry in release.content.codes.items()
    ]
    replay = {
        "tenant_headers": application.tenant_headers,
        "never_routes": application.never_replay_routes,
        "path_prefix": application.path_prefix,
    }
    document = {
        "version": release.version,
        "path_prefix": application.path_prefix,
        "mappings": mappings,
        "replay": replay,
    }
    headers = {"cache-control": f"private, {FRESHNESS}", "vary": "Authorization, Accept-Encoding"}
    return Cacheable(msgspec.json.encode(document), headers)
