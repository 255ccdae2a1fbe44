"""The password form, with throttling. The username may be in any letter case."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _
from unfold.forms import AuthenticationForm

from errors.base.access import throttle
from errors.base.access.people import find_account
from errors.base.web.clients import client_address

WINDOW = timedelta(minutes=15)
FAILURES_PER_ACCOUNT_AND_ADDRESS = 5
FAILURES_PER_ADDRESS = 50
# Higher, so that one stranger cannot lock the on-call engineer out.
FAILURES_PER_ACCOUNT = 100


class LoginForm(AuthenticationForm):
    error_messages = {"invalid_login": _("The username or password is wrong.")}

    def clean(self) -> Any:
        typed = self.cleaned_data.get("username", "")
        account = typed.casefold()
        if user := find_account(typed):
            self.cleaned_data["username"] = user.username
            # Failures count against one password, so a new one lifts the account's lock-out.
            account += f" {user.password}"
        address = client_address(
            self.request.META["REMOTE_ADDR"], self.request.headers.get("X-Forwarded-For", "")
        )
        limits = {
            f"login {account} from {address}": FAILURES_PER_ACCOUNT_AND_ADDRESS,
            f"login from {address}": FAILURES_PER_ADDRESS,
            f"login {account}": FAILURES_PER_ACCOUNT,
        }
        # Spent before the password is checked, so that parallel guesses cannot slip past the count.
        if not all(throttle.spend(name, limit=limit, per=WINDOW) for name, limit in limits.items()):
            raise ValidationError(_("Too many failed attempts. Try again in 15 minutes."), code="throttled")
        cleaned = super().clean()
        for name in limits:
            throttle.refund(name)
        return cleaned

    def confirm_login_allowed(self, user: AbstractBaseUser) -> None:
        """Needs no staff flag. The backend has already refused inactive accounts."""
