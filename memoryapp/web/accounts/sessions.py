"""Signing in and out, and moving between tenants."""

from urllib.parse import quote, unquote
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memoryapp.accounts.links import LIFETIME, redeem_sign_in_link
from memoryapp.accounts.passwords import check_password
from memoryapp.accounts.people import memories_of
from memoryapp.errors import Refusal
from memoryapp.models import User
from memoryapp.web.access import PageRequest, switch_to, team_only
from memoryapp.web.accounts.forms import SignInForm
from memoryapp.web.responses import add_refusal

WANTED = "memoryapp_wanted"


def start_session(request: HttpRequest, user: User) -> None:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def next_page(request: HttpRequest, default: str = "") -> str:
    wanted = request.GET.get("next", default)
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if is_ours else "/"


@login_not_required
@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, User) and request.method != "POST":
        if memories_of(request.user).exists():
            return redirect(next_page(request))
        return render(request, "accounts/no_tenant.html")
    if not settings.TEAM_MODE:
        response = render(request, "accounts/sign_in_by_link.html")
        # The link comes from a terminal, which can't know what this browser was after.
        if next_page(request) != "/":
            response.set_cookie(WANTED, quote(next_page(request)), LIFETIME, httponly=True, samesite="Lax")
        return response
    form = SignInForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            start_session(request, check_password(**form.cleaned_data, address=request.META["REMOTE_ADDR"]))
            return redirect(next_page(request))
        except Refusal as refusal:
            add_refusal(form, refusal)
    context = {"form": form, "next": next_page(request), "has_sso": bool(settings.OIDC_ISSUER)}
    return render(request, "accounts/sign_in.html", context)


@login_not_required
@never_cache
@require_GET
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    if user := redeem_sign_in_link(token):
        start_session(request, user)
    elif not request.user.is_authenticated:
        return render(request, "accounts/sign_in_by_link.html", {"link_failed": True}, status=403)
    response = redirect(next_page(request, unquote(request.COOKIES.get(WANTED, ""))))
    if WANTED in request.COOKIES:
        response.delete_cookie(WANTED)
    return response


@login_not_required
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect(next_page(request))


@team_only
@require_POST
def switch_tenant(request: PageRequest, tenant_id: UUID) -> HttpResponse:
    memory = get_object_or_404(memories_of(request.user), tenant=tenant_id)
    switch_to(request, memory)
    messages.success(request, f"You are now in {memory.tenant.name}.")
    return redirect("/")
