import pytest

from errors.console.groups.releases import is_older
from errors.console.groups.tasks import follow_groups
from tests.support.logs import add_log


@pytest.mark.parametrize(
    ("release", "fix", "older"),
    [
        ("1.9.0", "1.10.0", True),
        ("1.10.0", "1.9.0", False),
        ("2.1", "v2.1.0", False),
        ("shop2@2.0.9+77", "2.1", True),
        ("2.1.0-rc.1", "2.1.0", True),
        ("2.1.0", "2.1.0-rc.1", False),
        ("2.1.0-hotfix", "2.1.0", False),
        ("2.1.0+76", "2.1.0+77", None),
        ("1234567", "7654321", None),
        ("9f3c2ab", "9f3c2ab", False),
    ],
)
def test_version_numbers_are_compared(release, fix, older):
    assert is_older(release, fix) is older


@pytest.mark.parametrize(
    ("fix", "old", "new"),
    [
        ("2.10.0", ["2.9.0", "2.8.1"], "2.10.0"),
        ("2.10.0", ["2.9.0"], "2.11.0"),
        ("2.10.0", ["2.9.0"], None),
        ("b2", ["a1", "2.9.0"], "b2"),
        ("b2", ["a1"], "c3"),
        ("next", ["a1", "b2", "c3", "2.9.0"], "2.9.1"),
    ],
)
def test_an_old_release_that_is_still_running_reopens_nothing(application, api, fix, old, new):
    client, address = api("engineer"), f"/api/v1/groups/{add_log(application, release='2.9.0').group_id}"
    for release in ("a1", "b2", "c3"):
        add_log(application, release=release, message="another bug")
    follow_groups()
    client.patch(address, {"status": "resolved", "resolved_in": fix})

    def after(*releases):
        for release in releases:
            add_log(application, release=release)
        follow_groups()
        group = client.get(address).json()
        return group["status"], group["resolved_in"], group["late_logs"]

    assert after(*old) == ("resolved", fix, len(old))
    assert after(*old, new) == ("regressed", "", 0)


def test_the_page_resolves_in_a_release_and_links_to_the_tracker(application, signed_in):
    pages, group = signed_in("engineer"), add_log(application).group_id

    def press(action, **typed):
        form = {"ids": group, "action": action, "back": f"/admin/groups/{group}/"} | typed
        return pages.post("/admin/groups/change/", form, follow=True).text

    assert "in the next release" in press("resolve_next")
    assert "in release 2.1." in press("resolve_in", release="2.1")
    assert 'href="http://jira/PAY-1"' in press("link", tracker_url="http://jira/PAY-1")
    assert "PAY-1" not in press("link", tracker_url="")


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "PAY-1", "https://a b", "https://me:hunter2-long@jira/"]
)
def test_a_link_is_a_web_address_without_secrets(application, api, url):
    group = add_log(application).group_id

    assert api().patch(f"/api/v1/groups/{group}", {"tracker_url": url}).status_code == 400
