from functools import partial

import pytest

from errors.ingest.kinds import SERVER_LOG
from errors.ingest.parcels import Parcel, packed, read_and_store
from errors.ingest.rules import Rules
from errors.ingest.views import _read
from errors.logs.models import ErrorLog
from tests.support.logs import record


@pytest.mark.django_db(transaction=True)
def test_a_reader_has_a_new_rule_as_soon_as_the_web_process_does(application):
    for keys in ([], ["inn"]):
        application.masked_keys = keys
        application.save()
        read = packed(partial(_read, SERVER_LOG, Rules(application)))
        read_and_store([Parcel(read, [record(raw_payload=b'{"inn":"7707083893"}')], "", 10_000, "")], None)

    payloads = ErrorLog.objects.order_by("id").values_list("payload", flat=True)
    assert list(map(bytes, payloads)) == [b'{"inn":"7707083893"}', b'{"inn":"[masked]"}']
