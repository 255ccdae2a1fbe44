"""The shipped files, from a scheduler that stops to a message, through Prometheus and through vmalert."""

import re
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
import yaml
from django.db.models import F

from errors.base.scheduling.models import Heartbeat
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[4]
WAITS = re.compile(r"(for: |_interval: |_wait: |evaluationInterval=)\d+[sm]")


class Stack:
    """Runs the programs on the shipped files, changed only in their addresses and waits."""

    def __init__(self, roles, folder, replacements):
        self.roles, self.folder, self.replacements = roles, folder, replacements

    def here(self, text):
        for name, local in self.replacements.items():
            text = text.replace(name, local)
        return WAITS.sub(r"\g<1>1s", text)

    def write(self, name, text):
        (self.folder / name).write_text(self.here(text))

    def copy(self, path):
        self.write(Path(path).name, (ROOT / "deploy" / path).read_text())

    def run(self, program, listening, *options):
        """Returns its address, once it is healthy."""
        address = f"127.0.0.1:{free_port()}"
        command = [program, f"{listening}={address}", *map(self.here, options)]
        log = self.folder / f"{program}-{len(self.roles.started)}.log"
        process = Process(program, command, log=log, options={"cwd": self.folder})
        self.roles.started.append(process)
        process.start()
        process.wait_until(lambda: self.get(f"http://{address}/metrics"))
        return address

    def get(self, url):
        try:
            return httpx.get(url, trust_env=False, verify=False, timeout=60).text
        except httpx.TransportError:
            return ""

    def alertmanager(self, webhook):
        self.copy("alertmanager/alertmanager.yml")
        self.write("webhook.url", webhook)
        options = ["--config.file=alertmanager.yml", "--storage.path=silences", "--cluster.listen-address="]
        return self.run("prometheus-alertmanager", "--web.listen-address", *options)


def with_prometheus(stack, webhook):
    stack.replacements["127.0.0.1:9093"] = stack.alertmanager(webhook)
    stack.copy("prometheus/prometheus.yml")
    return stack.run(
        "prometheus", "--web.listen-address", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"
    )


def with_compose_commands(stack, webhook):
    stack.copy("prometheus/prometheus.yml")
    options = ["-promscrape.config=prometheus.yml", "-promscrape.config.strictParse=false"]
    options += ["-search.latencyOffset=1ms", "-search.disableCache"]
    database = stack.run("victoria-metrics", "-httpListenAddr", "-storageDataPath=vm", *options)
    stack.replacements |= {"victoriametrics:8428": database, "alertmanager:9093": stack.alertmanager(webhook)}
    command = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["vmalert"]["command"]
    stack.run("vmalert", "-httpListenAddr", *command)
    return database


def test_stopping_the_scheduler_delivers_a_notification(roles, web, key, tmp_path):
    scheduler = roles.start("scheduler")
    eventually(Heartbeat.objects.exists)

    def told(receiver, path):
        posts = [request.json() for request in receiver.requests if request.target == path]
        return {each["title"]: each["text"] for post in posts for each in post["attachments"]}

    with LedgerTarget() as receiver:
        for start in (with_prometheus, with_compose_commands):
            folder = tmp_path / start.__name__
            folder.mkdir()
            stack = Stack(
                roles, folder, {"127.0.0.1:8000": web.removeprefix("http://"), "/etc/rules": "rules"}
            )
            stack.write("errata.key", key("metrics"))
            stack.copy("prometheus/rules.yml")
            database = start(stack, f"{receiver.url}/{start.__name__}")
            query = f"http://{database}/api/v1/query?query=errata_scheduler_heartbeat_timestamp_seconds"
            eventually(lambda stack=stack, query=query: '"value"' in stack.get(query))
        paths, title = ["/with_prometheus", "/with_compose_commands"], "FIRING: ErrataSchedulerStalled"
        assert not any(title in told(receiver, path) for path in paths)

        scheduler.kill()
        # In place of waiting for the rule's two minutes.
        Heartbeat.objects.update(seen_at=F("seen_at") - timedelta(minutes=2))

        for path in paths:
            text = eventually(lambda path=path: told(receiver, path).get(title), seconds=120)
            assert text.startswith("The scheduler is not running.")
