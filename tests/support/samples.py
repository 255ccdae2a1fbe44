"""Requests that do real work in the world. A route that is not listed gets an empty request."""

from tests.support.logs import record
from tests.support.world import CORRELATION, UNREGISTERED, USER


def samples(world):
    return _reading(world) | _api_changes(world) | _page_changes(world)


def _reading(world):
    filters = [{}, {"group": world.group_id}, {"q": str(world.log_id)}, {"correlation_id": CORRELATION}]
    whose = [{"correlation_id": CORRELATION}, {"user_id": USER}]
    logs = [{}, {"@": {"log_id": world.odd.pk}}, {"@": {"log_id": world.rejected.pk}}]
    jobs = [{}, {"@": {"job_id": world.preview_id}}]
    operations = [{}, {"@": {"operation_id": world.rejected_id}}, {"@": {"operation_id": world.waiting_id}}]
    metrics = [{}, *({"@": {"slug": slug}} for slug in ("mttr", "user-friction-index", "core-downtime-cost"))]
    routes = {
        "api/v1/error-logs api/v1/error-logs/facets api/v1/error-logs/histogram admin/logs/": filters,
        "api/v1/incident-report admin/incident/ admin/incident/markdown/": filters[:2],
        "api/v1/error-logs/export": [{"as": "csv"}, {"as": "ndjson", "group": world.group_id}],
        "api/v1/error-logs/* admin/logs/*/": logs,
        "api/v1/traces admin/timeline/": whose,
        "api/v1/replay-jobs/* admin/replay/jobs/*/ admin/replay/jobs/*/fix/": jobs,
        "api/v1/operations/* admin/replay/operations/*/ admin/replay/operations/*/edit/": operations,
        "api/v1/metrics/*/report admin/metrics/*/": metrics,
        "api/v1/registry/export admin/codes/-/export/": [
            {"as": "csv"},
            {"as": "xlsx"},
            {"as": "json", "version": world.version},
        ],
        "admin/releases/compare/": [{"from": world.other, "to": world.version}],
        "admin/releases/*/restore/": [{"@": {"version": world.other}}],
        "admin/codes/*/": [{}, {"@": {"code": UNREGISTERED}}],
        "admin/groups/*/": [{}, {"@": {"group_id": world.odd.group_id}}],
        "admin/": [{}, {"environment": "*"}],
        "admin/search/": [{"s": "log"}],
    }
    return {f"GET {route}": each for names, each in routes.items() for route in names.split()}


def _api_changes(world):
    doubt = [{"operation_ids": [world.operation_id], "reason": "checked"}]
    rejected = {"@": {"operation_id": world.rejected_id}}
    source = {
        "service_name": "voice",
        "topics": ["dlq"],
        "bootstrap_servers": f"127.0.0.1:{world.service.port}",
    }
    changes = {
        "POST keys": [{"role": "admin"}],
        "POST people": [
            {"username": world.username, "roles": ["admin"]},
            {"username": world.username, "roles": []},
        ],
        "PATCH application": [{"name": "Renamed"}],
        "POST config/diff": [{"config": {"channels": []}, "prune": True}],
        "POST config/apply": [{"config": {"application": {"name": "Renamed"}, "sources": [source]}}],
        "PUT error-codes/*": [
            {
                "ui_component": "ModalAlert",
                "allow_retry": True,
                "texts": {"ru": {"title": "Ой", "message": "Ой"}},
            }
        ],
        "PATCH error-codes/*": [{"allow_retry": False, "http_status": 500, "layer": 1}],
        "POST error-codes/*/register": [{"@": {"code": "ERR-799"}}],
        "POST registry/inbox/dismiss": [{"code": UNREGISTERED}],
        "POST registry/inbox/undismiss": [{"code": UNREGISTERED}],
        "POST registry/import": [b"code,title,message\nERR-702,Oops,Sorry\n"],
        "POST releases": [{"version": "8.0.0", "note": "Next"}, {"restore": world.version}],
        "POST quarantine/resubmit": [{"ids": [world.record_id]}],
        "POST quarantine/discard": [{"ids": [world.record_id]}],
        "POST quarantine/*/correct": [record()],
        "POST saved-views": [{"name": "Mine", "parameters": {"q": "timeout"}}],
        "POST groups": [{"ids": [world.group_id], "status": "resolved"}],
        "PATCH groups/*": [{"assignee": world.username, "muted_until": "2100-01-01T00:00:00Z"}],
        "POST groups/merge": [{"ids": [world.group_id, world.odd.group_id]}],
        "POST groups/*/unmerge": [{"ids": [world.merged.group_id]}],
        "POST ignore-rules": [{"route": "/health"}],
        "PATCH ignore-rules/*": [{"note": "Probes"}],
        "POST groups/*/notes": [{"text": "Looking"}],
        "POST metrics": [{"slug": "new", "name": "New", "kind": "count", "codes": ["ERR-702"]}],
        "PATCH metrics/*": [{"name": "Renamed"}],
        "POST alert-channels": [{"medium": "slack", "name": "New", "url": world.service.url}],
        "PATCH alert-channels/*": [{"enabled": False}],
        "PATCH alert-settings": [{"cool_down_minutes": 7}],
        "POST alert-thresholds": [{"metric": world.slug, "value": 5, "window_minutes": 60}],
        "POST erasures": [{"user_id": USER}],
        "POST erasures/preview": [{"user_id": USER}],
        "POST replay-targets": [{"service_name": "new", "base_url": world.service.url}],
        "PATCH replay-targets/*": [{"concurrency": 2, "timeout_seconds": 3, "allowed_paths": ["/orders"]}],
        "POST replay-jobs": [
            {"log_ids": [world.waiting.pk]},
            {"operation_ids": [world.rejected_id]},
            {"filter": {"group": str(world.group_id)}},
            {"operations": {"state": "rejected"}},
        ],
        "POST replay-jobs/*/start": [{"@": {"job_id": world.preview_id}, "trial": 1, "limit": 5}],
        "POST replay-jobs/*/cancel": [{"@": {"job_id": world.preview_id}}],
        "POST operations/dismiss": [{"operation_ids": [world.rejected_id], "reason": "stale"}],
        "POST operations/undismiss": [{"operation_ids": [world.dismissed_id], "reason": "needed"}],
        "POST operations/*/edit": [rejected | {"patch": [{"op": "add", "path": "/b", "value": 1}]}],
        "DELETE operations/*/edit": [rejected],
        "POST operations/*/split": [{"@": {"operation_id": world.waiting_id}, "log_ids": [world.twin.pk]}],
        "POST dead-letter-sources": [source],
        "PATCH dead-letter-sources/*": [{"redrive": True}],
    } | {f"POST operations/{action}": doubt for action in ("applied", "not-applied", "send-again")}
    return {name.replace(" ", " api/v1/"): each for name, each in changes.items()}


def _page_changes(world):
    rejected, previewed = {"@": {"operation_id": world.rejected_id}}, {"@": {"job_id": world.preview_id}}
    no_steps = {"form-TOTAL_FORMS": 0, "form-INITIAL_FORMS": 0}
    changes = {
        "keys/add/": [{"name": "New", "role": "admin"}],
        "people/add/": [{"username": world.former_username, "has_account": "on", "roles": "admin"}],
        "people/*/roles/": [{"roles": "admin"}],
        "codes/-/history/*/restore/": [{"etag": world.etag}],
        "codes/-/register/": [{"code": "ERR-799"}],
        "codes/-/remove/": [{"code": world.code, "etag": world.etag}],
        "codes/-/revert/": [{"code": world.code, "etag": world.etag}],
        "quarantine/resubmit/": [{"ids": world.record_id}, {"all": 1}],
        "quarantine/discard/": [{"ids": world.record_id}, {"all": 1}],
        "quarantine/*/correct/": [{"content": record().decode()}],
        "logs/export/": [{"as": "csv"}, {"as": "ndjson", "filter": f"group={world.group_id}"}],
        "logs/views/add/": [{"name": "Mine", "filter": "q=timeout"}],
        "groups/change/": [
            {"ids": world.group_id, "action": "resolve"},
            {"ids": world.group_id, "action": "mute", "until": "2100-01-01T00:00"},
        ],
        "groups/*/unmerge/": [{"ids": world.merged.group_id}],
        "groups/ignore-rules/add/": [{"route": "/health"}],
        "groups/ignore-rules/*/": [{"route": "/health"}],
        "groups/*/notes/": [{"text": "Looking"}],
        "data-care/": [{"user_id": USER}, {"user_id": USER, "reason": "Asked", "confirmed": "on"}],
        "replay/jobs/preview/": [
            {"log_ids": world.waiting.pk},
            {"operation_ids": world.rejected_id},
            {"filter": f"group={world.group_id}"},
            {"operations": "state=rejected"},
        ],
        "replay/jobs/*/act/": [
            previewed
            | {"action": "start", "version": world.preview_version, "trial": 1, "limit": 5, "start_at": ""},
            previewed | {"action": "again"},
        ],
        "replay/jobs/*/fix/": [previewed | no_steps | {"patch": '[{"op": "add", "path": "/b", "value": 1}]'}],
        "replay/operations/decide/": [
            {"operation_ids": world.operation_id, "action": action, "reason": "checked"}
            for action in ("dismiss", "applied", "send_again")
        ],
        "replay/operations/*/split/": [{"@": {"operation_id": world.waiting_id}, "log_ids": world.twin.pk}],
        "replay/operations/*/edit/": [rejected | {"body": "{}", "revision": 1}],
        "replay/operations/*/unedit/": [rejected],
    }
    return {f"POST admin/{route}": each for route, each in changes.items()}
