"""Sign-in through OpenID Connect. The provider says who someone is; their roles are still given here."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from joserfc.errors import JoseError

CALLBACK_PATH = "/admin/sso/callback/"
FAILURES = (AuthlibBaseError, JoseError, requests.RequestException, ValueError)

logger = logging.getLogger(__name__)


@cache
def _client(issuer: str) -> Any:
    if not issuer:
        raise Http404
    return OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
    )


def start(request: HttpRequest) -> HttpResponse:
    request.session["sso_next"] = request.GET.get("next", "")
    try:
        answer: HttpResponse = _client(settings.OIDC_ISSUER).authorize_redirect(
            request, settings.PUBLIC_URL + CALLBACK_PATH
        )
    except FAILURES as error:
        return _failed(request, error)
    return answer


def callback(request: HttpRequest) -> HttpResponse:
    try:
        email = _verified_email(request)
    except FAILURES as error:
        return _failed(request, error)
    if not email:
        logger.warning(
            "Single sign-on needs `email` with `email_verified`, or from Entra ID with `xms_edov`."
        )
        return _refuse(request, _("Your provider has not verified your email address."))
    accounts = list(User.objects.filter(email__iexact=email, is_active=True)[:2])
    if len(accounts) != 1:
        return _refuse(request, _("Ask an admin to add %(email)s on the People page.") % {"email": email})
    destination = request.session.pop("sso_next", "")
    auth.login(request, accounts[0])
    safe = destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None)
    return redirect(destination if safe else "admin:index")


def _verified_email(request: HttpRequest) -> str:
    """From the ID token, else from UserInfo. The address and its proof must come from the same one."""
    client = _client(settings.OIDC_ISSUER)
    token = client.authorize_access_token(request)
    claims = token.get("userinfo")
    if not claims:
        raise ValueError("The provider sent no ID token.")
    is_settled = claims.get("email") and _verdict(claims) is not None
    if not is_settled and client.server_metadata.get("userinfo_endpoint"):
        # Authlib checks that it is about the ID token's subject.
        claims = client.userinfo(token=token)
    # Some providers write a boolean as text or a number.
    return str(claims.get("email") or "") if str(_verdict(claims)).lower() in ("true", "1") else ""


def _verdict(claims: Mapping[str, Any]) -> object:
    """Entra ID has no `email_verified`. Its `xms_edov` says that the address's domain is the tenant's own."""
    return claims.get("email_verified", claims.get("xms_edov"))


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", error)
    return _refuse(request, _("Single sign-on failed. Try again; Errata's log has the cause."))


def _refuse(request: HttpRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect("admin:login")
