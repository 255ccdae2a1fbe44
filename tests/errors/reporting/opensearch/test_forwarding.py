"""Against a real OpenSearch."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from errors.base.core import outbound
from errors.base.core.failures import OutageError
from errors.base.masking import MASK
from errors.ingest import writing
from errors.logs.feeds import feed_names
from errors.logs.models import ErrorLog
from errors.logs.setaside.models import SetAsideLog
from errors.logs.setaside.retrying import retry, retry_due
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.privacy.models import Erasure
from errors.privacy.tasks import continue_erasures
from errors.reporting.opensearch.forwarding import OPENSEARCH
from portal.production.doctor import examine
from tests.support.logs import add_log, add_logs, record
from tests.support.replaying import add_target, replay
from tests.support.target import LedgerTarget, refusing_url

pytestmark = pytest.mark.slow

USER = "Мария K/7"


class Index:
    def __init__(self, cluster, prefix):
        self.cluster, self.prefix = cluster, prefix

    def do(self, method, action, body=None):
        return self.cluster.request(method, f"/{self.prefix}-*{action}", json=body).raise_for_status().json()

    def search(self, query=None):
        self.do("POST", "/_refresh")
        hits = self.do("POST", "/_search", {"query": query or {"match_all": {}}, "size": 1000})["hits"][
            "hits"
        ]
        return sorted((hit["_source"] for hit in hits), key=lambda document: int(document["error"]["id"]))

    def ids(self, query=None):
        return [int(document["error"]["id"]) for document in self.search(query)]


@pytest.fixture
def index(cluster, settings, monkeypatch):
    monkeypatch.setattr(writing, "feed_names", lambda: [*feed_names(), OPENSEARCH.feed.name])
    # A cold JVM on a busy machine.
    monkeypatch.setattr(outbound, "DEADLINE_SECONDS", 100)
    settings.OPENSEARCH_URL, settings.OPENSEARCH_INDEX = str(cluster.base_url), f"logs{uuid4().hex[:8]}"
    return Index(cluster, settings.OPENSEARCH_INDEX)


def catch_up():
    while OPENSEARCH.forward():
        pass


def erased(actor, user_id):
    return continue_erasure(erase_user(actor, user_id), seconds=200)


def test_a_masked_log_is_found_by_its_ecs_names(application, index):
    log = add_log(
        application,
        message="Нет гречки",
        stack_trace="at pay(hunter2-secret)",
        raw_payload={"password": "hunter2-secret", "order": "zx81"},
        http_status=502,
        environment="prod",
        release="1.4",
        trace_id="4bf9",
        tenant={"id": 7},
    )
    add_log(application, tenant="seven", correlation_id="other", user_id="usr_2")

    catch_up()

    terms = {
        "error.code": "ERR-702",
        "error.type": "asyncpg.exceptions.DataError",
        "service.name": "food_fastapi",
        "service.environment": "prod",
        "service.version": "1.4",
        "trace.id": "4bf9",
        "user.id": "usr_1",
        "url.original": "/api/v1/fridge/add-by-text",
        "http.request.id": log.correlation_id,
        "http.response.status_code": 502,
        "errata.route": "/fridge/add-by-text",
    }
    words = {"message": "ГРЕЧКИ", "error.stack_trace": "pay", "http.request.body.content": "zx81"}
    query = [{"term": {name: value}} for name, value in terms.items()]
    query += [{"match": {name: value}} for name, value in words.items()]
    query += [{"range": {"@timestamp": {"gte": "now-1h", "lte": "now"}}}]
    assert index.ids({"bool": {"filter": query}}) == [log.id]
    assert len(everything := index.search()) == 2
    assert "hunter2" not in json.dumps(everything)
    assert list(index.do("GET", "")) == [f"{index.prefix}-default-{log.received_at:%Y.%m}"]
    assert [finding.fix for finding in examine() if finding.subject == "OpenSearch"] == [""]


def test_odd_and_long_text_is_indexed_and_only_a_log_too_large_for_the_cluster_is_set_aside(
    application, index
):
    odd = [
        record(
            endpoint="/" + "😀" * 8000, message='"}\n{"delete": {}}\n\u2028\x00', raw_payload="\x00\ud800"
        ),
        record(raw_payload=None, raw_payload_base64="/9j/AA==", timestamp="2003-01-01"),
        *(record(stack_trace="x" * 200_000) for _ in range(4)),
    ]
    logs = add_logs(application, odd)
    huge = add_log(application, message="😀" * 100_000)

    catch_up()

    assert index.ids() == [log.id for log in logs]
    assert list(SetAsideLog.objects.values_list("log_id", "feed")) == [(huge.id, "opensearch")]


def test_a_refused_document_is_set_aside_and_its_neighbours_go_on(actor, index):
    name = f"{index.prefix}-default-{timezone.now():%Y.%m}"
    index.cluster.put(f"/{name}", json={"mappings": {"properties": {"trace.id": {"type": "long"}}}})
    first, refused, last = (add_log(actor.application, trace_id=each) for each in ("1", "private", "3"))

    catch_up()

    assert index.ids() == [first.id, last.id]
    aside = SetAsideLog.objects.get()
    assert (aside.log_id, aside.cause) == (refused.id, "OpenSearch answered 400 mapper_parsing_exception")

    index.cluster.delete(f"/{name}")
    retry(actor, None)
    retry_due()
    catch_up()
    assert (index.ids(), SetAsideLog.objects.count()) == ([refused.id], 0)


def test_an_outage_or_a_full_disk_loses_and_doubles_nothing(application, other_application, index, settings):
    logs = [add_log(application)]
    catch_up()
    logs += [add_log(other_application), add_log(application)]
    with refusing_url() as url:
        settings.OPENSEARCH_URL = url.replace("//", "//user:hunter2@")
        with pytest.raises(OutageError, match=r"^ClientConnectorError$"):
            catch_up()
    settings.OPENSEARCH_URL = str(index.cluster.base_url)
    index.do("PUT", "/_settings", {"index.blocks.write": True})
    with pytest.raises(OutageError, match="403 cluster_block_exception"):
        catch_up()
    index.do("PUT", "/_settings", {"index.blocks.write": False})

    catch_up()

    assert (index.ids(), SetAsideLog.objects.count()) == ([log.id for log in logs], 0)


def test_a_backfill_sends_what_was_stored_before_and_doubles_nothing(application, index):
    earlier = add_logs(
        application, [record() for _ in range(250)], received_at=timezone.now() - timedelta(days=3)
    )
    OPENSEARCH.feed.waiting().delete()
    log = add_log(application)

    call_command("opensearch-backfill")
    catch_up()

    assert index.ids() == [each.id for each in (*earlier, log)]


@pytest.mark.django_db(transaction=True)
def test_erasure_reaches_history_that_postgresql_no_longer_has(actor, other_application, index, monkeypatch):
    monkeypatch.setattr("errors.reporting.opensearch.erasure.BATCH", 2)
    application = actor.application
    with LedgerTarget() as target:
        add_target(actor, target.url)
        replay(actor, [add_log(application, user_id=USER)])
    add_log(application, user_id="", replay_id=target.requests[0].headers["x-replay-id"])
    add_log(application, user_id=USER, received_at=timezone.now() - timedelta(days=200))
    once_masked = add_log(application, user_id=USER, raw_payload={"password": "hunter22"})
    ErrorLog.objects.filter(pk=once_masked.pk).update(user_id=MASK)
    kept = [add_log(application, user_id=each) for each in ("", "Мария", USER.lower())]
    kept.append(add_log(other_application, user_id=USER))
    catch_up()
    ErrorLog.objects.all().delete()
    index.do("POST", "/_refresh")
    assert preview_erasure(actor, USER).forwarded == 4
    # One is not yet searchable, and one not yet sent.
    index.do("PUT", "/_settings", {"index.refresh_interval": -1})
    add_log(application, user_id=USER)
    catch_up()
    unsent = add_log(application, user_id=USER, message="private")

    assert erased(actor, USER).stage == "done"

    assert index.ids() == [log.id for log in kept]
    catch_up()
    blanked = index.search()[-1]
    assert (blanked["error"]["id"], {"user", "message", "url"} & set(blanked)) == (str(unsent.id), set())


@pytest.mark.parametrize("trouble", ["down", "not set here", "closed", "read-only"])
def test_an_erasure_is_not_done_while_a_copy_is_out_of_reach(actor, index, settings, signed_in, trouble):
    add_log(actor.application, user_id=USER)
    catch_up()
    with refusing_url() as url:
        if trouble == "closed":
            index.do("POST", "/_close")
        elif trouble == "read-only":
            index.do("PUT", "/_settings", {"index.blocks.write": True})
        else:
            settings.OPENSEARCH_URL = url if trouble == "down" else ""
        page = signed_in().post("/admin/data-care/", {"user_id": USER})
        assert ("OpenSearch cannot be searched" in page.text) == (trouble != "read-only")

        assert not erase_user(actor, USER).finished_at
        with pytest.raises(OutageError):
            continue_erasure(Erasure.objects.get(), seconds=200)
        add_log(actor.application, user_id=USER)
        with pytest.raises(CommandError, match="not yet in OpenSearch"):
            call_command("erase-user", USER, "--yes")

    assert Erasure.objects.get().stage == "opensearch"
    assert list(ErrorLog.objects.values_list("user_id", flat=True)) == ["", ""]
    settings.OPENSEARCH_URL = str(index.cluster.base_url)
    index.do("POST", "/_open?wait_for_active_shards=1")
    index.do("PUT", "/_settings", {"index.blocks.write": False})
    while continue_erasures():
        pass
    assert (Erasure.objects.get().stage, index.ids()) == ("done", [])


def test_erasing_before_anything_was_forwarded_ends(actor, index):
    assert erased(actor, USER).stage == "done"
