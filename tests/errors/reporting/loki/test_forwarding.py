import json
import re
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from errors.base.core.outbound import UnreachableError
from errors.ingest import writing
from errors.reporting.loki.forwarding import LOKI
from errors.reporting.loki.pushing import LokiUnavailableError
from portal.stack import programs
from tests.support.logs import add_log, add_logs, record
from tests.support.target import LedgerTarget, Reply, refusing_url

ROOT = Path(__file__).parents[4]
HOUR = 3600 * 10**9


class StandIn:
    """Loki's documented defaults. Like Loki, it keeps the good entries of a push that it answers with 400."""

    def __init__(self):
        self.entries = {}
        self.newest = {}
        self.max_age = 7 * 24 * HOUR

    def __call__(self, request):
        if request.target != "/loki/api/v1/push":
            return Reply(404)
        if len(request.body) > 2**20:
            return Reply(413)
        kept = [
            self.keep(stream["stream"], int(stamp), *rest)
            for stream in request.json()["streams"]
            for stamp, *rest in stream["values"]
        ]
        return Reply(200 if all(kept) else 400)

    def keep(self, stream, stamp, line, metadata=None):
        now, name = time.time_ns(), json.dumps(stream)
        earliest = max(now - self.max_age, self.newest.get(name, 0) - HOUR)
        if len(line.encode()) > 256_000 or not earliest < stamp < now + HOUR // 6:
            return False
        self.newest[name] = max(stamp, self.newest.get(name, 0))
        self.entries[name, stamp, line] = {"labels": stream, "stamp": stamp, "metadata": metadata}
        return True

    @property
    def lines(self):
        return [json.loads(line) for _, _, line in self.entries]


@pytest.fixture
def loki(settings, monkeypatch):
    monkeypatch.setattr(writing, "feed_names", lambda: [LOKI.feed.name])
    with LedgerTarget() as server:
        stand_in = server.script = StandIn()
        stand_in.server = server
        settings.LOKI_URL = server.url
        yield stand_in


def catch_up():
    while LOKI.forward():
        pass


def test_without_loki_no_feed_is_written(application):
    add_log(application)

    assert not LOKI.feed.waiting().exists()


def test_a_masked_log_arrives_with_its_labels_metadata_and_trace(application, loki, settings):
    settings.LOKI_TENANT = "team-a"
    log = add_log(
        application, stack_trace="Трассировка\n  hunter2-secret", raw_payload={"password": "hunter2-secret"}
    )

    catch_up()

    [entry], [line], [request] = loki.entries.values(), loki.lines, loki.server.requests
    assert entry["labels"] == {"job": "errata", "application": "default", "service_name": "food_fastapi"}
    assert entry["metadata"] == {"correlation_id": log.correlation_id}
    assert entry["stamp"] / 1e9 == pytest.approx(log.received_at.timestamp(), abs=1e-3)
    assert line["stack_trace"] == log.stack_trace
    assert request.headers["X-Scope-OrgID"] == "team-a"
    assert b"hunter2" not in request.body
    assert not LOKI.feed.waiting().exists()


@pytest.mark.parametrize("character", ["я", "\x01", '"', "😀"])
def test_a_trace_over_the_line_limit_arrives_whole_in_parts(application, loki, character):
    log = add_log(application, stack_trace=character * 600_000 + "end")

    catch_up()

    assert [line["part"] for line in loki.lines] == list(range(1, loki.lines[0]["parts"] + 1))
    assert "".join(line.get("stack_trace", "") for line in loki.lines) == log.stack_trace


def test_invented_service_names_share_one_stream(application, loki, monkeypatch):
    monkeypatch.setattr("errors.reporting.loki.entries.MAX_SERVICES", 3)
    for _ in range(2):
        add_logs(application, [record(service_name=f"service-{number}") for number in range(10)])
        catch_up()

    names = {entry["labels"]["service_name"] for entry in loki.entries.values()}
    assert names == {"service-0", "service-1", "service-2", "other"}
    assert len(loki.lines) == 20


def test_an_outage_keeps_the_logs_for_later(application, loki, settings):
    log = add_log(application)
    with refusing_url() as url:
        settings.LOKI_URL = url.replace("//", "//user:hunter2@")
        with pytest.raises(UnreachableError, match=r"^ClientConnectorError$"):
            LOKI.forward()
    settings.LOKI_URL = loki.server.url + "/loki/api/v1/push"
    loki.server.queue(Reply(503), Reply(429))
    with pytest.raises(LokiUnavailableError):
        LOKI.forward()

    catch_up()

    assert [line["id"] for line in loki.lines] == [log.id]


@pytest.mark.parametrize("window_hours", [7 * 24, 2])
def test_an_outage_longer_than_the_window_loses_nothing(application, loki, window_hours):
    loki.max_age = window_hours * HOUR
    ids = []
    for days in (20, 8, 3, 0):
        ids.append(add_log(application, received_at=timezone.now() - timedelta(days=days)).id)
        catch_up()

    assert [line["id"] for line in loki.lines] == ids


def test_a_refusal_does_not_block_the_feed(application, loki, caplog):
    add_log(application)
    loki.server.queue(Reply(400), Reply(400))
    catch_up()
    later = add_log(application)

    catch_up()

    assert [line["id"] for line in loki.lines] == [later.id]
    assert "Loki refused" in caplog.text


def test_the_feed_is_cleared_once_loki_is_no_longer_configured(application, loki, settings):
    add_log(application)
    settings.LOKI_URL = ""

    catch_up()

    assert not LOKI.feed.waiting().exists()
    assert loki.server.requests == []


@pytest.mark.slow
def test_the_dashboards_queries_find_the_lines_with_logcli(application, loki):
    wanted, other = (add_log(application, stack_trace="Трассировка\n  at pay") for _ in range(2))
    catch_up()
    logcli = programs._fetched("loki-logcli", folder="logcli") / "logcli"

    def found(query):
        lines = "".join(f"{line}\n" for _, _, line in loki.entries)
        command = [logcli, "--stdin", "--quiet", "query", "--output=raw", "--forward", query]
        printed = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
        return sorted(json.loads(line)["id"] for line in printed.splitlines())

    dashboards = [json.loads(file.read_text()) for file in ROOT.glob("deploy/grafana/dashboards/*.json")]
    panels = [
        panel for each in dashboards for panel in each["panels"] if panel["datasource"]["uid"] == "loki"
    ]
    queries = [
        target["expr"].replace("$application", "default") for each in panels for target in each["targets"]
    ]
    assert queries
    for query in queries:
        assert found(query.replace("${correlation_id:doublequote}", f'"{wanted.correlation_id}"')) == [
            wanted.id
        ]
        assert found(query.replace("${correlation_id:doublequote}", '""')) == [wanted.id, other.id]
        # On standard input logcli has no streams, so the selector is compared with what was pushed.
        selector = dict(re.findall(r'(\w+)="(\w+)"', query.partition("}")[0]))
        assert all(selector.items() <= entry["labels"].items() for entry in loki.entries.values())
