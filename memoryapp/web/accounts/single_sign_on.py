"""OpenID Connect, by the authorization code flow with PKCE."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from memoryapp.accounts.identities import user_for_claims
from memoryapp.addresses import absolute_url
from memoryapp.errors import Refusal
from memoryapp.models import User
from memoryapp.web.access import team_only
from memoryapp.web.accounts.sessions import next_page, start_session

logger = logging.getLogger(__name__)

NEXT_KEY = "after_single_sign_on"
TIMEOUT_SECONDS = 10


@login_not_required
@never_cache
@team_only
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    request.session[NEXT_KEY] = next_page(request)
    try:
        response: HttpResponse = _provider().authorize_redirect(
            request, absolute_url(reverse("sso-callback"))
        )
    except _provider_faults():
        logger.exception("The OpenID Connect provider could not be reached.")
        return _failed(request, "The sign-in provider could not be reached. Try again, or use your password.")
    return response


@login_not_required
@never_cache
@team_only
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    signed_in = request.user if isinstance(request.user, User) else None
    try:
        user = user_for_claims(claims=_claims(request), signed_in=signed_in)
    except Refusal as refusal:
        return _failed(request, refusal.message)
    except _provider_faults():
        logger.exception("A single sign-on was not accepted.")
        return _failed(request, "Single sign-on did not go through. Try again, or use your password.")
    destination = request.session.pop(NEXT_KEY, "/")
    start_session(request, user)
    return redirect(destination)


def _claims(request: HttpRequest) -> dict[str, Any]:
    provider = _provider()
    token = provider.authorize_access_token(request)
    claims = dict(token["userinfo"])
    # Some providers give the address only at their UserInfo endpoint.
    return claims if "email" in claims else dict(provider.userinfo(token=token)) | claims


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


def _provider_faults() -> tuple[type[Exception], ...]:
    from authlib.common.errors import AuthlibBaseError

    # The rest are a network fault, or a reply that lacks something.
    return AuthlibBaseError, OSError, KeyError, RuntimeError, ValueError


def _failed(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("sign-in")
