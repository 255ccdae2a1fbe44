"""Pages, API lists, search and export on a month of logs, one request at a time over loopback."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from urllib.parse import urlencode

import httpx
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from benchmarks.data import log_records
from benchmarks.harness import Bench, Row, percentile, stopwatch
from benchmarks.loading import load_attempts, stored_logs
from errors.base.access.models import Application
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, LogGroup, LogRecovery
from errors.search.positions import Position
from errors.search.tasks import index_new_logs

PAGE_MS, SEARCH_MS = 200, 1000
LOGS = "/api/v1/error-logs"
PAGES = [
    *("admin:index", "groups", "mobile-logs", "operations", "in-doubt", "replay-jobs", "targets"),
    "admin:insights_metric_changelist",
    *(
        "codes",
        "code-inbox",
        "releases",
        "quarantine",
        "admin:access_apikey_changelist",
        "admin:access_auditentry_changelist",
    ),
]
API_LISTS = [
    *("error-logs/facets", "error-logs/histogram", "groups", "mobile-logs", "operations", "replay-jobs"),
    *("replay-targets", "metrics", "error-codes", "releases", "quarantine", "audit-log"),
]


def run(bench: Bench) -> Iterator[Row]:
    smaller = {}
    if bench.scale == "huge":
        bench.database(logs=1_000_000)
        with _client(bench, bench.web()) as client:
            smaller = dict(_page_times(bench, client))
    bench.database(logs=bench.sized(10_000, 1_000_000, 10_000_000))
    with _client(bench, bench.web()) as client:
        for work, ms in _page_times(bench, client):
            yield Row(f"{work}, p95", ms, "ms", at_most=PAGE_MS)
            if smaller:
                yield Row("The same", ms, "ms", smaller[work], "at a million", at_most=2)
        for work, queries in _searches(_samples()).items():
            addresses = [_with(reverse("logs"), q=query) for query in queries]
            yield Row(f"Search for {work}, p95", _p95(bench, client, addresses), "ms", at_most=SEARCH_MS)
        yield from _exports(client)
        ours = statistics.median(_times(client, [reverse("logs")] * 20))
    with _client(bench, bench.plain_web("benchmarks.plain_admin")) as client:
        stock = statistics.median(_times(client, ["/admin/logs/errorlog/"] * bench.sized(5, 5, 1)))
    # A stock admin is slow only on a big table.
    target = bench.sized(None, 20)
    yield Row("The log list", 60_000 / ours, "pages/min", 60_000 / stock, "stock ModelAdmin", at_least=target)
    yield from _index(bench)


def _client(bench: Bench, url: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {bench.key()}"}
    return httpx.Client(base_url=url, cookies=bench.cookies(), headers=headers, timeout=600, trust_env=False)


def _page_times(bench: Bench, client: httpx.Client) -> Iterator[tuple[str, float]]:
    load_attempts(bench.application, every=timedelta(minutes=bench.sized(60, 1)))
    for work, addresses in _addresses(_samples()).items():
        yield work, _p95(bench, client, addresses)


def _samples(count: int = 20) -> list[ErrorLog]:
    """Spread over the month, oldest first."""
    now, logs = timezone.now(), ErrorLog.objects.order_by("timestamp")
    application = Application.objects.get(slug=Application.DEFAULT)
    moments = (now - timedelta(days=30) * (1 - step / count) for step in range(count))
    return [logs.filter(application=application, timestamp__gte=moment)[0] for moment in moments]


def _with(address: str, **parameters: object) -> str:
    return f"{address}?{urlencode(parameters)}"


def _addresses(samples: Sequence[ErrorLog]) -> dict[str, list[str]]:
    groups = list(LogGroup.objects.order_by("-logs").values_list("id", flat=True))
    cursors = [Position(log.timestamp, log.id, log.received_at).cursor() for log in samples]
    operations = LogRecovery.objects.filter(log_id__in=[log.id for log in samples])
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
    references = [json.loads(bytes(log.payload or b""))["registry_id"] for log in samples]
    return {
        "a bare correlation id": [log.correlation_id for log in samples],
        "a payload value": references,
        "a payload field": [f"payload.registry_id:{reference}" for reference in references],
        "a common word": ["гречка", "timeout"],
        "a scarce phrase": ['"corruption while writing the upload"'],
        "the start of a user id": ["user:usr_1999*"],
        "the start of a payload value": ["reg_123*"],
        "a word that no log has": ["пельмени", "segfault"],
    }


def _times(client: httpx.Client, addresses: Sequence[str]) -> list[float]:
    """In milliseconds, after a first request that is not counted."""
    times = []
    for address in [addresses[0], *addresses]:
        with stopwatch() as seconds:
            answer = client.get(address)
        assert answer.status_code == 200, (address, answer.status_code)
        assert "Keep searching" not in answer.text, f"{address} ran out of time."
        times.append(1000 * seconds())
    return times[1:]


def _p95(bench: Bench, client: httpx.Client, addresses: Sequence[str]) -> float:
    return percentile(_times(client, [addresses[n % len(addresses)] for n in range(bench.sized(4, 40))]), 95)


def _exports(client: httpx.Client) -> Iterator[Row]:
    since = timezone.now() - timedelta(days=2)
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
        start = time.perf_counter()
        while index_new_logs():
            pass
        yield Row("Indexing one log", 1e6 * (time.perf_counter() - start) / added, "µs", at_most=100)
        transaction.set_rollback(True)
