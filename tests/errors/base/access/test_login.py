from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from errors.base.access.actors import person_actor
from errors.base.access.models import RateWindow
from errors.base.access.people import reset_password, set_roles


@pytest.fixture
def password(actor, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return set_roles(actor, "oncall", ["engineer"])


def log_in(password, *, username="oncall", address="127.0.0.1", **headers):
    form = {"username": username, "password": password}
    return Client(REMOTE_ADDR=address).post("/admin/login/", form, headers=headers)


def test_five_wrong_passwords_lock_that_address_out_for_a_while(password):
    assert all("is wrong" in log_in("guess").text for _ in range(5))

    assert "Too many failed attempts" in log_in(password).text
    assert log_in(password, address="127.0.0.2").status_code == 302

    RateWindow.objects.update(ends_at=timezone.now() - timedelta(hours=1))
    assert log_in(password).status_code == 302


def test_a_reset_lifts_the_lock_out(password, application):
    for name in ("oncall", "ONCALL", "Oncall", "onCall", "oncalL"):
        log_in("guess", username=name)
    assert "Too many" in log_in(password).text

    root = person_actor(User.objects.create(username="root", is_superuser=True), application)
    assert log_in(reset_password(root, User.objects.get(username="oncall"))).status_code == 302


def test_the_name_may_be_in_any_case_but_an_older_account_keeps_its_exact_one(password):
    User.objects.create_user("OnCall", password="its own")

    assert log_in(password, username="ONCALL").wsgi_request.user.username == "oncall"
    assert log_in("its own", username="OnCall").wsgi_request.user.username == "OnCall"


def test_successful_logins_use_up_nothing(password):
    assert [log_in(password).status_code for _ in range(8)] == [302] * 8


@pytest.mark.parametrize(("address", "proxies"), [("203.0.113.7", None), ("127.0.0.1", 0)])
def test_a_forged_forwarding_header_buys_no_more_guesses(password, settings, address, proxies):
    settings.TRUSTED_PROXIES = proxies
    for number in range(5):
        log_in("guess", address=address, x_forwarded_for=f"127.0.1.{number}")
    assert "Too many" in log_in(password, address=address, x_forwarded_for="127.0.1.99").text


def test_by_default_one_client_behind_a_proxy_locks_out_nobody_else(password):
    for number in range(55):
        log_in("guess", username=f"person{number}", x_forwarded_for=f"127.0.2.{number}, 203.0.113.7")
    assert "Too many" in log_in(password, x_forwarded_for="203.0.113.7").text
    assert log_in(password, x_forwarded_for="203.0.113.8").status_code == 302


def test_behind_a_trusted_proxy_each_client_has_its_own_allowance(password, settings):
    settings.TRUSTED_PROXIES = 1
    for number in range(5):
        log_in("guess", x_forwarded_for=f"127.0.2.{number}, 127.0.1.1")
    assert "Too many" in log_in(password, x_forwarded_for="127.0.1.1").text
    assert log_in(password, x_forwarded_for="127.0.1.2").status_code == 302


def test_one_address_cannot_try_a_password_on_many_accounts(password):
    for number in range(50):
        log_in("guess", username=f"person{number}")
    assert "Too many" in log_in(password).text


def test_a_person_changes_their_own_password(password):
    client = log_in(password).client
    new = "a long and fresh phrase"
    form = {"old_password": password, "new_password1": new, "new_password2": new}
    assert client.post("/admin/password_change/", form).status_code == 302
    assert (log_in(password).status_code, log_in(new).status_code) == (200, 302)
