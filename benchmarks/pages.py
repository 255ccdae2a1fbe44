"""Pages, API lists, search and export on a month of logs, one request at a time over loopback."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import cycle, islice
from urllib.parse import urlencode

import httpx
from django.db import connection, transaction
from django.db.models import QuerySet
from django.urls import reverse

from benchmarks.data import log_records
from benchmarks.harness import Bench, Row, percentile, stopwatch
from benchmarks.history import AUTHOR
from benchmarks.loading import PERIOD, stored_logs
from errors.base.access.models import Application
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, LogGroup, LogRecovery
from errors.logs.rollups import HOUR
from errors.search.positions import Position
from errors.search.tasks import index_new_logs
from replay.models import Job

PAGE_MS, SEARCH_MS, START_MS = 200, 1000, 300
# A page is requested this often, or less often once it has had its time.
MIN_REQUESTS, MAX_REQUESTS, MS_PER_PAGE = 5, 20, 600
EXPORTED_LOGS = 50_000
LOGS = "/api/v1/error-logs"
PAGES = [
    *("admin:index", "groups", "mobile-logs", "codes", "code-inbox", "releases", "sources", "data-care"),
    *(f"admin:replay_{name}_changelist" for name in ("operation", "operationindoubt", "job", "target")),
    *(f"admin:access_{name}_changelist" for name in ("apikey", "auditentry")),
    *("admin:ingest_quarantinedrecord_changelist", "admin:alerts_alert_changelist"),
]
API_LISTS = [
    *("error-logs/facets", "error-logs/histogram", "groups", "mobile-logs", "operations", "replay-jobs"),
    *("replay-targets", "metrics", "error-codes", "releases", "quarantine", "audit-log"),
]


def run(bench: Bench) -> Iterator[Row]:
    bench.database(logs=bench.sized(10_000, 1_000_000, 10_000_000))
    with _client(bench, bench.web()) as client:
        times = dict(_page_times(client))
        for work, ms in times.items():
            yield Row(f"{work}, p95", ms, "ms", at_most=PAGE_MS)
        for most, searches in ((SEARCH_MS, _searches(_samples())), (START_MS, _starts(_samples()))):
            for work, queries in searches.items():
                addresses = [_with(reverse("logs"), q=query) for query in queries]
                yield Row(f"Search for {work}, p95", _p95(client, addresses), "ms", at_most=most)
        yield from _exports(client)
        ours = statistics.median(_times(client, [reverse("logs")] * 20))
    with _client(bench, bench.plain_web("benchmarks.plain_admin")) as client:
        stock = statistics.median(_times(client, ["/admin/logs/errorlog/"] * bench.sized(3, 3, 1)))
    # A stock admin is slow only on a big table.
    target = bench.sized(None, 20)
    yield Row("The log list", 60_000 / ours, "pages/min", 60_000 / stock, "stock ModelAdmin", at_least=target)
    yield from _index(bench)
    if bench.scale == "huge":
        yield from _growth(bench, times)


def _growth(bench: Bench, times: dict[str, float]) -> Iterator[Row]:
    """Only where a run at the default scale has left its million logs in the same data directory."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT true FROM pg_database WHERE datname = 'logs_1000000'")
        if not cursor.fetchone():
            return
    bench.database(logs=1_000_000)
    with _client(bench, bench.web()) as client:
        for work, ms in _page_times(client):
            yield Row(f"{work}, p95", times[work], "ms", ms, "at a million", at_most=2)


def _client(bench: Bench, url: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {bench.key()}"}
    return httpx.Client(base_url=url, cookies=bench.cookies(), headers=headers, timeout=600, trust_env=False)


def _page_times(client: httpx.Client) -> Iterator[tuple[str, float]]:
    for work, addresses in _addresses(_samples()).items():
        yield work, _p95(client, addresses)


def _samples(count: int = 20) -> list[ErrorLog]:
    """From all over the month. The first is the oldest."""
    newest, named = _newest(), _logs().exclude(user_id="").order_by("timestamp")
    moments = (newest - PERIOD * (1 - step * 7 % count / count) for step in range(count))
    return [named.filter(timestamp__gte=moment)[0] for moment in moments]


def _logs() -> QuerySet[ErrorLog]:
    return ErrorLog.objects.filter(application=Application.objects.get(slug=Application.DEFAULT))


def _newest() -> datetime:
    return _logs().latest("timestamp").timestamp


def _with(address: str, **parameters: object) -> str:
    return f"{address}?{urlencode(parameters)}"


def _addresses(samples: Sequence[ErrorLog]) -> dict[str, list[str]]:
    groups = list(LogGroup.objects.order_by("-logs").values_list("id", flat=True))
    cursors = [Position(log.timestamp, log.id, log.received_at).cursor() for log in samples]
    operations = LogRecovery.objects.filter(log_id__in=[log.id for log in samples])
    jobs = list(Job.objects.filter(created_by=AUTHOR).order_by("-pk")[:5])
    hour = {
        "since": (jobs[0].created_at - 2 * HOUR).isoformat(),
        "until": (jobs[0].created_at - HOUR).isoformat(),
    }
    filters: dict[str, list[dict[str, object]]] = {
        "each time preset": [{"since": age} for age in ("15m", "1h", "6h", "24h", "7d", "30d")],
        "a common code": [{"error_code": "ERR-702"}],
        "a rare group": [{"group": group} for group in groups[-10:]],
        "an old release": [{"release": samples[0].release}],
        "three facets": [{"domain": 9, "endpoint": "/voice-note", "environment": "staging"}],
        "a replay state": [{"replay_state": state} for state in ("unrecovered", "recovered", "in_doubt")],
        "a user": [{"user_id": log.user_id} for log in samples],
        "a correlation id": [{"correlation_id": log.correlation_id} for log in samples],
        "a deep page": [{"cursor": cursor} for cursor in cursors],
    }
    return {
        "The log list as it opens": [reverse("logs")],
        **{
            f"{name}, {work}": [_with(address, **parameters) for parameters in choices]
            for name, address in (("The log list", reverse("logs")), (f"GET {LOGS}", LOGS))
            for work, choices in filters.items()
        },
        "A log's page": [reverse("log", args=[log.id]) for log in samples],
        f"GET {LOGS}/ID": [f"{LOGS}/{log.id}" for log in samples],
        "A group's page, common and rare": [
            reverse("group", args=[group]) for group in (groups[0], groups[-1])
        ],
        "A group's page in one environment": [
            _with(reverse("group", args=[groups[0]]), environment="staging")
        ],
        "Groups by environment": [
            _with(reverse("groups"), environment=name, sort=sort)
            for name in ("staging", "production")
            for sort in ("last_seen", "logs", "users")
        ],
        "The dashboard over 30 days": [_with(reverse("admin:index"), period="30d")],
        "The incident report of an hour": [_with(reverse("incident"), **hour)],
        "The incident report of a day": [reverse("incident")],
        "The incident report of a group": [_with(reverse("incident"), group=groups[9], since="7d")],
        "A job's page": [reverse("replay-job", args=[job.pk]) for job in jobs],
        "A job's operations": [reverse("replay-job-operations", args=[job.pk]) for job in jobs],
        "Operations by state": [
            _with(reverse("admin:replay_operation_changelist"), state=state)
            for state in ("unrecovered", "delivered", "rejected", "dismissed", "held")
        ],
        "Operations by job": [
            _with(reverse("admin:replay_operation_changelist"), job_id=job.pk) for job in jobs
        ],
        "A timeline": [_with(reverse("timeline"), correlation_id=log.correlation_id) for log in samples],
        "A user's timeline": [_with(reverse("timeline"), user_id=log.user_id) for log in samples],
        "Operations by a common or an unknown code, and by service": [
            _with(reverse("admin:replay_operation_changelist"), **{name: value})
            for name, value in (("error_code", "702"), ("error_code", "111"), ("service_name", "none"))
        ],
        "An operation's page": [reverse("operation", args=[row.operation_id]) for row in operations],
        "A code's page": [reverse("code", args=["ERR-702"])],
        "A metric's page": [
            reverse("admin:insights_metric_report", args=[slug])
            for slug in ("report-success-rate", "core-downtime-cost")
        ],
        **{f"The page {reverse(name)}": [reverse(name)] for name in PAGES},
        **{f"GET /api/v1/{name}": [f"/api/v1/{name}"] for name in API_LISTS},
    }


def _searches(samples: Sequence[ErrorLog]) -> dict[str, list[str]]:
    references = list(map(_reference, samples))
    return {
        "a bare correlation id": [log.correlation_id for log in samples],
        "a payload value": references,
        "a payload field": [f"payload.registry_id:{reference}" for reference in references],
        "a common word": ["гречка", "timeout"],
        "a scarce phrase": ['"corruption while writing the upload"'],
        "a word that no log has": ["пельмени", "segfault"],
    }


def _starts(samples: Sequence[ErrorLog]) -> dict[str, list[str]]:
    return {
        "the start of a user id": ["user:usr_1999*", *(f"user:{log.user_id[:-1]}*" for log in samples)],
        "the start of a correlation id": [f"{log.correlation_id[:7]}*" for log in samples],
        "a short start of a payload value": [f"{_reference(log)[:7]}*" for log in samples],
        "a long start of a payload value": [f"{_reference(log)[:10]}*" for log in samples],
    }


def _reference(log: ErrorLog) -> str:
    return str(json.loads(bytes(log.payload or b""))["registry_id"])


def _times(client: httpx.Client, addresses: Sequence[str]) -> list[float]:
    """In milliseconds, after a first request that is not counted."""
    times: list[float] = []
    for address in [addresses[0], *addresses]:
        if len(times) > MIN_REQUESTS and sum(times[1:]) > MS_PER_PAGE:
            break
        with stopwatch() as seconds:
            answer = client.get(address)
        assert answer.status_code == 200, (address, answer.status_code)
        assert "Keep searching" not in answer.text, f"{address} ran out of time."
        times.append(1000 * seconds())
    return times[1:]


def _p95(client: httpx.Client, addresses: Sequence[str]) -> float:
    return percentile(_times(client, list(islice(cycle(addresses), MAX_REQUESTS))), 95)


def _exports(client: httpx.Client) -> Iterator[Row]:
    since = _newest() - PERIOD * min(EXPORTED_LOGS / stored_logs(), 1)
    logs = ErrorLog.objects.filter(timestamp__gte=since).count()
    for file_format in ("ndjson", "csv"):
        address = _with(f"{LOGS}/export", since=since.isoformat(), **{"as": file_format})
        with stopwatch() as seconds, client.stream("GET", address) as answer:
            lines = sum(chunk.count(b"\n") for chunk in answer.iter_bytes())
        assert lines >= logs, "The export is short."
        yield Row(f"Export as {file_format}", logs / seconds(), "logs/s")


def _index(bench: Bench) -> Iterator[Row]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_total_relation_size('search_segment')")
        yield Row("Search index per log", cursor.fetchone()[0] / stored_logs(), "bytes", at_most=200)
    with transaction.atomic():
        added = ingest(bench.application, log_records(8000)).accepted
        start = time.process_time()
        while index_new_logs():
            pass
        yield Row(
            "Indexing one log, the worker's CPU",
            1e6 * (time.process_time() - start) / added,
            "µs",
            at_most=100,
        )
        transaction.set_rollback(True)
