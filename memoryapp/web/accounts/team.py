"""The Team tab of Settings: your account, the members, and what admins may change."""

from uuid import UUID

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memoryapp.accounts import invitations, tenants
from memoryapp.accounts.passwords import check_password
from memoryapp.accounts.users import set_password
from memoryapp.errors import Refusal
from memoryapp.models import Tenant
from memoryapp.web.access import PageRequest, team_only
from memoryapp.web.accounts.forms import ChangePasswordForm, InviteForm, NewPasswordForm, TenantForm
from memoryapp.web.responses import add_refusal, done, shows_refusals


@team_only
@require_safe
def team(request: PageRequest) -> HttpResponse:
    tenant = request.memory.tenant
    is_admin = tenants.is_admin(user=request.user, tenant=tenant)
    context = {
        "tenant": tenant,
        "is_admin": is_admin,
        "memberships": tenant.memberships.select_related("user").order_by("user__username"),
        "is_only_admin": is_admin and tenant.memberships.filter(is_admin=True).count() == 1,
        "invitations": invitations.open_invitations().filter(tenant=tenant) if is_admin else [],
        "can_connect_sso": settings.OIDC_ISSUER and not request.user.identities.exists(),
    }
    return render(request, "accounts/team.html", context)


@team_only
@shows_refusals
@require_http_methods(["GET", "POST"])
def edit_tenant(request: PageRequest) -> HttpResponse:
    tenant = _administered(request)
    form = TenantForm(request.POST if request.method == "POST" else None, initial=vars(tenant))
    if form.is_valid():
        tenants.edit_tenant(tenant=tenant, **form.cleaned_data)
        return done(request, f"Saved {tenant.name}.")
    return render(request, "accounts/_tenant_dialog.html", {"form": form})


@team_only
@shows_refusals
@require_http_methods(["GET", "POST"])
def invite(request: PageRequest) -> HttpResponse:
    tenant = _administered(request)
    form = InviteForm(request.POST if request.method == "POST" else None)
    link = ""
    if form.is_valid():
        try:
            link = invitations.invite(tenant=tenant, invited_by=request.user, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(form, refusal)
    response = render(request, "accounts/_invite_dialog.html", {"form": form, "link": link})
    if link:
        response["HX-Trigger"] = "memory-changed"
    return response


@team_only
@shows_refusals
@require_POST
def withdraw_invitation(request: PageRequest, invitation_id: UUID) -> HttpResponse:
    invitation = get_object_or_404(_administered(request).invitations, pk=invitation_id)
    invitations.withdraw(invitation=invitation)
    return done(request, f"Withdrew the invitation for {invitation.email}.")


@team_only
@shows_refusals
@require_POST
def set_admin(request: PageRequest, membership_id: UUID) -> HttpResponse:
    membership = get_object_or_404(_administered(request).memberships, pk=membership_id)
    admin = request.POST.get("admin") == "true"
    tenants.set_admin(membership=membership, admin=admin)
    return done(request, f"{membership.user.username} is {'now' if admin else 'no longer'} an admin.")


@team_only
@shows_refusals
@require_POST
def remove_member(request: PageRequest, membership_id: UUID) -> HttpResponse:
    membership = get_object_or_404(_administered(request).memberships, pk=membership_id)
    tenants.remove_member(membership=membership)
    return done(request, f"Removed {membership.user.username}.")


@team_only
@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
def change_password(request: PageRequest) -> HttpResponse:
    user = request.user
    form_class = ChangePasswordForm if user.has_usable_password() else NewPasswordForm
    form = form_class(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            if current := form.cleaned_data.get("current"):
                check_password(email=user.username, password=current, address=request.META["REMOTE_ADDR"])
            set_password(user=user, password=form.cleaned_data["password"])
            update_session_auth_hash(request, user)
            return done(request, "Password changed. Your other browsers are signed out.")
        except Refusal as refusal:
            add_refusal(form, refusal)
    return render(request, "accounts/_password_dialog.html", {"form": form})


def _administered(request: PageRequest) -> Tenant:
    tenants.require_admin(user=request.user, tenant=request.memory.tenant)
    return request.memory.tenant
