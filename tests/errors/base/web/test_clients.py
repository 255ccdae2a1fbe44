import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.base.web.clients import client_address

CLIENT, CDN = "203.0.113.7", "198.51.100.1"


@pytest.mark.parametrize(
    ("proxies", "forwarded_for", "peer", "client"),
    [
        (None, "", "127.0.0.1", "127.0.0.1"),
        (None, CDN, CLIENT, CLIENT),
        (None, CLIENT, "172.18.0.1", CLIENT),
        (None, f"{CLIENT}, 10.0.3.4", "fd00::2", CLIENT),
        (None, f"{CLIENT}:50123", "::ffff:10.0.0.1", CLIENT),
        (None, "192.168.1.20", "::1", "192.168.1.20"),
        (None, "[2001:db8:1:2::9]:443", "::1", "20010db800010002"),
        (None, "", "2001:db8:1:2:aaaa::1", "20010db800010002"),
        (None, f"{CLIENT}, unknown", "10.0.0.1", "unknown"),
        (None, f"{CLIENT}, {CDN}", "10.0.0.1", CDN),
        (2, f"{CLIENT}, {CDN}", "10.0.0.1", CLIENT),
        (2, CLIENT, "10.0.0.1", CLIENT),
        (1, f"{CLIENT}, 192.168.1.20", "10.0.0.1", "192.168.1.20"),
        (0, CLIENT, "10.0.0.1", "10.0.0.1"),
    ],
)
def test_the_client_is_the_nearest_hop_that_is_no_proxy(settings, proxies, forwarded_for, peer, client):
    settings.TRUSTED_PROXIES = proxies

    assert client_address(peer, forwarded_for) == client


@given(st.lists(st.text("0123456789af.:[], ") | st.ip_addresses().map(str)).map(", ".join))
def test_nothing_that_a_client_on_the_internet_claims_changes_who_it_is(claim):
    assert client_address(CLIENT, claim) == client_address("10.0.0.1", f"{claim}, {CLIENT}") == CLIENT
