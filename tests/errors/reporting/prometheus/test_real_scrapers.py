"""Two replicas and two applications, scraped by real Prometheus and VictoriaMetrics."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import yaml
from django.utils import timezone

from errors.console.groups.actions import resolve
from errors.console.groups.tasks import follow_groups
from errors.ingest.batches import ingest
from errors.mobile.kinds import MOBILE_LOG
from errors.reporting.prometheus.tasks import sample_metrics
from portal.stack.process import Process
from replay.models import OutcomeTotal
from tests.errors.reporting.metrics.scenario import attempt, fail
from tests.errors.reporting.prometheus.series import events, values
from tests.support.logs import record
from tests.support.ports import free_port
from tests.support.waiting import eventually

DEPLOY = Path(__file__).parents[4] / "deploy"
RULES = [
    rule
    for group in yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"]
    for rule in group["rules"]
]
DASHBOARDS = [json.loads(file.read_text()) for file in sorted(DEPLOY.glob("grafana/dashboards/*.json"))]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"]]
SELECTOR = re.compile(r"\b(?:up|error_events_total|errata_\w+)\b(?:\{[^}]*\})?")


@pytest.fixture
def client():
    """It opens a new connection for each request, so that they spread over the web processes."""
    with httpx.Client(trust_env=False, verify=False, timeout=60, headers={"Connection": "close"}) as client:
        yield client


@pytest.fixture
def scrapers(roles, tmp_path, client):
    """scrapers(replicas, keys) gives a query function for each of the two programs."""

    def start(replicas, keys):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        [shipped] = config["scrape_configs"]
        config["scrape_configs"] = []
        del config["alerting"]
        config["global"] = {"scrape_interval": "2s"}
        for slug, key in keys.items():
            (tmp_path / f"{slug}.key").write_text(f"{key}\n")
            targets = [{"targets": [replica.removeprefix("http://") for replica in replicas]}]
            own = {"job_name": f"errata-{slug}", "authorization": {"credentials_file": f"{slug}.key"}}
            config["scrape_configs"].append(shipped | own | {"static_configs": targets})
        shutil.copy(DEPLOY / "prometheus/rules.yml", tmp_path)
        (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
        prometheus = ["--config.file=config.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="]
        victoria = ["-promscrape.config=config.yml", "-promscrape.config.strictParse=false"]
        victoria += [
            "-search.latencyOffset=1ms",
            "-search.disableCache",
            "-storageDataPath=vm",
            "-httpListenAddr=",
        ]
        return serve("prometheus", prometheus), serve("victoria-metrics", victoria)

    def serve(program, options):
        address = f"127.0.0.1:{free_port()}"
        command = [program, *options[:-1], options[-1] + address]
        process = Process(program, command, log=tmp_path / f"{program}.log", options={"cwd": tmp_path})
        roles.started.append(process)
        process.start()

        def query(expression):
            assert process.alive
            try:
                answer = client.get(f"http://{address}/api/v1/query", params={"query": expression})
            except httpx.ConnectError:
                return []
            assert answer.status_code in (200, 503), (expression, answer.text)
            return (
                [float(row["value"][1]) for row in answer.json()["data"]["result"]]
                if answer.is_success
                else []
            )

        return query

    return start


def as_grafana_sends(expression):
    for name, value in {"$application": "default", "$__rate_interval": "1m", "$__range": "5m"}.items():
        expression = expression.replace(name, value)
    return expression


def test_every_shipped_expression_finds_data_and_replicas_agree(
    roles, scrapers, client, application, other_application, actor, key
):
    with ThreadPoolExecutor() as threads:
        two_processes = threads.submit(roles.web, ERRATA_WEB_PROCESSES="2")
        eventually(lambda: roles.started)
        replicas = [roles.web().url, two_processes.result().url]
    keys = {each.slug: key("metrics", each) for each in (application, other_application)}
    prometheus, victoria = scrapers(replicas, keys)
    now = timezone.now()
    attempt(application, "/voice-note", 100, at=now)
    [log] = fail(application, "ERR-801", "/voice-note", at=now)
    fail(other_application, "ERR-801", "/voice-note", 9, at=now)
    follow_groups()
    resolve(actor, [log.group_id])
    offline = {
        "network_state": {"is_internet_reachable": False},
        "error_details": {"system_message": "offline"},
    }
    ingest(application, [json.dumps(offline).encode()], kind=MOBILE_LOG)
    OutcomeTotal.objects.create(application=application, outcome="delivered", attempts=4)
    sample_metrics()
    ingest_key = {"Authorization": f"Bearer {key('ingest')}"}

    def send_logs(count):
        for _ in range(count):
            client.post(
                f"{replicas[1]}/api/v1/error-logs", content=record(), headers=ingest_key
            ).raise_for_status()

    send_logs(1)
    for query in (prometheus, victoria):
        eventually(lambda query=query: query('error_events_total{error_code="ERR-702"}') == [1, 1])
    send_logs(39)
    for _ in range(40):
        assert client.get(f"{replicas[1]}/api/v1/metrics", headers=ingest_key).status_code == 403

    for query in (prometheus, victoria):
        eventually(lambda query=query: query('error_events_total{error_code="ERR-702"}') == [40, 40])
        eventually(lambda query=query: query("up") == [1] * 4)
        assert query('sum(max without (instance, job) (error_events_total{application="default"}))') == [41]
        assert query('max(errata_replay_attempts_total{outcome="delivered"})') == [4]
        assert query('max(errata_mobile_logs_total{cause="network"})') == [1]
        for panel in PANELS:
            for target in panel["targets"] if panel["datasource"]["uid"] == "prometheus" else []:
                expression = as_grafana_sends(target["expr"])
                eventually(lambda query=query, expression=expression: query(expression), seconds=20)
    for rule in RULES:
        prometheus(rule["expr"])
        # Whether a rule fires is for promtool's test. Here, each series that it reads must really exist.
        selectors = SELECTOR.findall(rule["expr"].replace('"5.."', '"2.."'))
        assert selectors
        assert all(map(prometheus, selectors)), rule["alert"]

    client.headers["Authorization"] = f"Bearer {keys['default']}"
    client.base_url = replicas[0]
    from_first = events(client)
    client.base_url = replicas[1]
    for _ in range(5):
        scrape = client.get("/metrics")
        assert values(scrape, "error_events_total", "error_code", "endpoint") == from_first
        assert values(scrape, "errata_front_responses_total", "route", "status") == {
            ("/api/v1/error-logs", "200"): 40
        }
        assert values(scrape, "django_http_responses_total_by_status_total", "status")[("403",)] == 40


def test_the_rules_fire_when_they_should_and_each_is_tested():
    folder = DEPLOY / "prometheus"
    result = subprocess.run(
        ["promtool", "test", "rules", "rules_test.yml"], cwd=folder, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stdout + result.stderr
    tests = yaml.safe_load((folder / "rules_test.yml").read_text())["tests"]
    fired = {check["alertname"] for test in tests for check in test["alert_rule_test"] if check["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES}


def test_every_panel_uses_a_provisioned_datasource():
    provisioned = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/errata.yml").read_text())

    assert len(DASHBOARDS) == 2
    assert {(panel["datasource"]["type"], panel["datasource"]["uid"]) for panel in PANELS} == {
        (source["type"], source["uid"]) for source in provisioned["datasources"]
    }
