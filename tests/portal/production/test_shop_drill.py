import re
from collections import Counter

import pytest

from drills.shop.drill import one_shop
from drills.shop.ledger import Account, Contents, Ledger, Purchase

pytestmark = pytest.mark.slow

NORTH, SOUTH = Account("production", "north", "anna"), Account("production", "south", "anna")
TEA, RICE, SOAP = (Purchase(NORTH, ("orders", "charges"), item) for item in ("tea", "rice", "soap"))


@pytest.mark.timeout(600)
def test_a_small_shop_gets_its_lost_work_back_and_plain_re_sending_harms_it(tmp_path):
    checks = {check.promise: check for check in one_shop(tmp_path, seed=1, actions=300, deduplicates=False)}

    assert [str(check) for check in checks.values() if not check.held] == []
    for promise in ("Nothing is doubled", "Nothing is overwritten"):
        assert re.search(r"plain re-sending [1-9]", checks[promise].observed)


def test_the_ledger_blames_a_replay_for_its_own_harm_only():
    ledger = Ledger(Counter([TEA, RICE, SOAP]), dict.fromkeys(TEA.rows + RICE.rows + SOAP.rows, 0))
    ledger.settings |= {(NORTH, "newsletter"): ["on", "off"], (NORTH, "address"): ["Mill Rd", None]}
    before = Contents(Counter(TEA.rows * 2), {(NORTH, "newsletter"): "off", (NORTH, "address"): "Mill Rd"})
    added = [(NORTH, "charges", "tea"), *RICE.rows, (NORTH, "charges", "soap"), (SOUTH, "orders", "soap")]
    after = Contents(before.rows + Counter(added), {(NORTH, "newsletter"): "on"})

    verdict = ledger.judge(before, after)

    assert ledger.doubled_by_users(before) == 2
    assert verdict.doubled == [(NORTH, "charges", "tea")]
    assert verdict.overwritten == [(NORTH, "newsletter")]
    assert verdict.misplaced == [(SOUTH, "orders", "soap")]
    assert (verdict.back, verdict.still_lost) == ([RICE, (NORTH, "address")], [SOAP])
