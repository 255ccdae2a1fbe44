"""What the tests' OpenSearch cannot show, since it has no security plugin."""

import pytest

from errors.base.core.failures import OutageError
from errors.logs.setaside.models import FeedReader
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.reporting.opensearch.client import call
from errors.reporting.opensearch.forwarding import OPENSEARCH
from tests.support.certificates import Authority
from tests.support.logs import add_log
from tests.support.target import LedgerTarget, Reply


def test_credentials_go_only_to_a_cluster_that_the_given_authority_vouches_for(settings, tmp_path):
    with LedgerTarget(tls=Authority().server_context(tmp_path)) as server:
        settings.OPENSEARCH_URL = server.url.replace("//", "//errata:p%40ss@")
        with pytest.raises(OutageError, match="Certificate"):
            call("GET", "")
        settings.OPENSEARCH_CA_FILE = str(tmp_path / "ca.pem")
        call("GET", "")
        settings.OPENSEARCH_URL, settings.OPENSEARCH_API_KEY = server.url, "a2V5"
        server.queue(Reply(401, {"error": {"type": "security_exception", "reason": "private"}}))
        with pytest.raises(OutageError, match=r"^OpenSearch answered 401 security_exception$"):
            call("GET", "")

    assert [each.headers["Authorization"] for each in server.requests] == [
        "Basic ZXJyYXRhOnBAc3M=",
        "ApiKey a2V5",
    ]


def test_once_the_workers_no_longer_forward_nothing_is_queued_or_waited_for(actor):
    FeedReader.objects.create(feed=OPENSEARCH.feed.name)
    assert preview_erasure(actor, "usr_1").forwarded is None

    OPENSEARCH.forward()
    add_log(actor.application)

    assert not OPENSEARCH.feed.waiting().exists()
    assert preview_erasure(actor, "usr_1").forwarded == 0
    assert "opensearch" not in continue_erasure(erase_user(actor, "usr_1"), seconds=60).steps_done
