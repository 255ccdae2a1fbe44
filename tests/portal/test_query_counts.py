"""No list, on a page or in the API, takes more queries for more rows, and each has a ceiling."""

import re
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.ingest.batches import ingest
from errors.logs.setaside.models import SetAsideLog
from errors.reporting.metrics.standard import MetricKind
from tests.support.logs import add_log, record
from tests.support.phones import add_phone_log
from tests.support.replaying import add_failures, counts, replay, skipped
from tests.support.target import Reply
from tests.support.walker import calls, send
from tests.support.world import CORRELATION, work

# The most queries that each list may take, with those for the session or the key.
API = {
    3: """keys audit-log people auth/error-directory/draft error-mappings error-codes releases
        registry/history
        set-aside-logs quarantine error-logs saved-views groups/*/history mobile-logs mobile-logs/facets
        sources/ignored
        imports sources metrics alerts alert-channels alert-deliveries alert-thresholds erasures
        replay-targets replay-jobs operations dead-letter-sources ignore-rules""",
    4: "replay-jobs/*/operations",
    7: "registry/inbox error-logs/facets error-logs/histogram groups traces data-care",
    30: "dashboard",
}
PAGES = {
    10: """codes/ releases/ releases/publish/ sources/ sources/sql-inbox/ replay/jobs/*/operations/
        replay/operations/ sources/kafka/ search/ keys/ people/ audit/ quarantine/set-aside/ quarantine/
        sources/imports/ alerts/channels/ alerts/rules/ alerts/messages/ groups/ignore-rules/""",
    13: """codes/-/map/ codes/-/inbox/ releases/compare/ mobile-logs/ timeline/ data-care/ replay/jobs/*/
        replay/in-doubt/ replay/targets/ alerts/ codes/-/history/""",
    17: "logs/ groups/ replay/jobs/",
    26: "groups/*/",
    38: "metrics/",
    43: "/",
}
CEILINGS = {
    prefix + route.removeprefix("/"): ceiling
    for prefix, table in (("api/v1/", API), ("admin/", PAGES))
    for ceiling, routes in table.items()
    for route in routes.split()
}
# Any address without an argument is taken for a list, as are a job's and a group's own lists.
LISTS = re.compile(r"(admin|api/v1)/([^*]*|.*(jobs|groups)/\*/(operations/?|notes|history)?)")
# These have the same rows whatever is stored.
FIXED_LISTS = ["api/v1/sources"]
NOT_LISTS = re.compile(
    r".*\b(add|import|export|settings|application|next|first-run|schema|docs|jsi18n"
    r"|login|sso|password_change|secret|incident)\b.*"
)


def add_rows(world, actor, client, numbers):
    """One more of everything for each number. Returns a job with a rejected operation for each."""
    application, url = actor.application, world.service.url

    def post(path, body=None, **options):
        answer = client.post(f"/api/v1/{path}", body, **options)
        assert answer.status_code < 300, (path, answer.content)
        return answer.json()

    for number in numbers:
        name, code = f"more{number}", f"ERR-79{number}"
        post("keys", {"role": "viewer", "name": name})
        post("people", {"username": name, "roles": ["engineer"]})
        for kind in MetricKind.values:
            post("metrics", {"slug": f"{kind}{number}", "name": name, "kind": kind, "all_failures": True})
        post("alert-thresholds", {"metric": f"count{number}", "value": 0})
        channel = post("alert-channels", {"medium": "slack", "name": name, "url": url})
        post(f"alert-channels/{channel['id']}/test")
        post("replay-targets", {"service_name": name, "base_url": url})
        source = {"service_name": name, "topics": [name], "bootstrap_servers": url.removeprefix("http://")}
        post("dead-letter-sources", source | {"enabled": False})
        post(
            "imports",
            {"file": SimpleUploadedFile(f"{name}.ndjson", record(message=name))},
            format="multipart",
        )
        post("saved-views", {"name": name, "parameters": {"q": name}})
        post("ignore-rules", {"route": f"/{name}"})
        post("erasures", {"user_id": f"gone{number}"})
        post(f"groups/{world.group_id}/notes", {"text": name})
        post(f"error-codes/ERR-78{number}/register")
        texts = {language: {"title": name, "message": name} for language in ("ru", "en")}
        client.patch(f"/api/v1/error-codes/ERR-78{number}", {"texts": texts})
        post("releases", {"version": f"8.0.{number}"})
        add_phone_log(application, screen=name, correlation_id=CORRELATION)
        assert ingest(application, [b"{" + name.encode()]).errors
        assert ingest(application, [b'{"level": "info", "service": "%b"}' % name.encode()]).ignored
        add_log(application, correlation_id=CORRELATION)
        [log] = add_failures(application, 1, name, service_name=name, error_code=code)
        SetAsideLog.objects.create(
            application=application,
            feed="search",
            log_id=log.pk,
            received_at=log.received_at,
            failures=1,
            failed_at=timezone.now(),
            retry_at=timezone.now() + timedelta(hours=1),
        )
        world.service.queue(Reply(500))
        doubtful = replay(actor, [log])
        assert counts(doubtful) == {"in_doubt": 1}, skipped(doubtful)
    world.service.queue(*[Reply(422)] * len(numbers))
    job = replay(actor, add_failures(application, len(numbers), f"of{name}", service_name=name))
    assert counts(job) == {"rejected": len(numbers)}
    work()
    return job


def test_lists_keep_to_their_ceilings_however_many_rows_they_have(world, actor, api, signed_in):
    key, person = api("admin"), signed_in("admin")

    def measure(call):
        with CaptureQueriesContext(connection) as queries:
            answer = send(person if call.is_page else key, call)
        return answer, len(queries)

    def lists(job):
        found = {}
        for call in calls(world, job_id=job.pk):
            is_list = LISTS.fullmatch(call.route) and not NOT_LISTS.fullmatch(call.route)
            if call.method == "GET" and is_list and not call.is_fast:
                found.setdefault(call.route, call)
        return found

    # They would fill the first page.
    AuditEntry.objects.all().delete()
    # The first request fills the caches.
    few = {
        route: measure(call)
        for route, call in lists(add_rows(world, actor, key, [0])).items()
        if measure(call)[0].status_code == 200
    }
    later = lists(add_rows(world, actor, key, [1, 2, 3]))

    problems = []
    for route, (first_answer, before) in few.items():
        answer, after = measure(later[route])
        if after > before:
            # A cache may have expired.
            answer, after = measure(later[route])
        if after > before:
            problems.append(f"{route} grew from {before} to {after} queries")
        if max(before, after) > CEILINGS.get(route, 0):
            problems.append(
                f"{route} takes {max(before, after)} queries; its ceiling is {CEILINGS.get(route)}"
            )
        if (
            '"results":' in answer.body
            and route not in FIXED_LISTS
            and len(answer.json()["results"]) <= len(first_answer.json()["results"])
        ):
            problems.append(f"{route} has no more rows, so it proves nothing: add some in add_rows")
    assert not problems, "\n".join(problems)
    assert few.keys() == CEILINGS.keys()
