import pytest

from errors.base.core.problems import Invalid
from replay.operations import listing
from replay.operations.folding import catch_up
from tests.support.replaying import add_failures


@pytest.mark.parametrize("few", [0, 1000])
def test_a_filter_finds_the_same_operations_whether_its_logs_are_few_or_many(application, monkeypatch, few):
    monkeypatch.setattr(listing, "FEW_LOGS", few)
    add_failures(application, 3, "a", error_code="ERR-702", service_name="food")
    # A second log for two of those operations.
    add_failures(application, 2, "a", error_code="ERR-924", service_name="food")
    add_failures(application, 1, "b", error_code="ERR-924", service_name="receipts")
    catch_up()

    def users(**parameters):
        return sorted(listing.filtered(application, parameters).values_list("user_id", flat=True))

    assert users(error_code="924") == ["a_0", "a_1", "b_0"]
    assert users(error_code="ERR-924", service_name="food", state="open") == ["a_0", "a_1"]
    assert users(service_name="receipts") == ["b_0"]
    assert users(error_code="ERR-702", service_name="receipts") == users(error_code="ERR-111") == []
    assert users(error_code="ERR-702", state="delivered") == []


def test_a_doubtful_filter_never_selects_everything(application, signed_in):
    add_failures(application, 2)
    catch_up()

    assert not listing.filtered(application, {"service_name": " "}).exists()
    for wrong in ({"state": ""}, {"state": "lost"}, {"job_id": "1\n"}, {"user_id": "a"}):
        with pytest.raises(Invalid):
            listing.filtered(application, wrong)
    assert signed_in().get("/admin/replay/operations/?user_id=a").status_code == 400
