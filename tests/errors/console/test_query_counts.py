import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.logs import add_logs, record
from tests.support.phones import add_phone_logs, phone_record

# The most queries that each may make.
BUDGETS = {
    "/admin/": 35,
    "/admin/logs/": 18,
    "/admin/groups/": 15,
    "/admin/mobile-logs/": 12,
    "/admin/timeline/?correlation_id=one": 11,
}


@pytest.mark.parametrize("address", BUDGETS)
def test_more_rows_cost_a_list_no_more_queries(application, signed_in, address):
    client = signed_in("engineer")

    def queries_with(messages):
        add_logs(application, [record(message=text, correlation_id="one") for text in messages])
        add_phone_logs(application, [phone_record(screen=text, correlation_id="one") for text in messages])
        client.get(address)  # Fills the caches.
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        return len(queries)

    assert queries_with("a") == queries_with("bcdefghijk") <= BUDGETS[address]
