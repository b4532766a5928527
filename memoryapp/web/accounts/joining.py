"""The page that an invitation's link opens."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from memoryapp.accounts.invitations import accept, accept_with_new_account, find_invitation
from memoryapp.accounts.people import find_user
from memoryapp.errors import Refusal
from memoryapp.models import Invitation, Memory, User
from memoryapp.web.access import switch_to, team_only
from memoryapp.web.accounts.forms import NewPasswordForm
from memoryapp.web.accounts.sessions import start_session
from memoryapp.web.responses import add_refusal


@login_not_required
@never_cache
@sensitive_post_parameters()
@team_only
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = find_invitation(token)
    if invitation is None:
        return render(request, "accounts/invitation_gone.html", status=404)
    form = NewPasswordForm(request.POST if request.method == "POST" else None)
    if form.is_bound:
        try:
            if memory := _accept(request, invitation, form):
                switch_to(request, memory)
                return redirect("/")
        except Refusal as refusal:
            add_refusal(form, refusal)
    context = {
        "invitation": invitation,
        "form": form,
        "has_account": find_user(invitation.email) is not None,
        "has_sso": bool(settings.OIDC_ISSUER),
    }
    return render(request, "accounts/invitation.html", context)


def _accept(request: HttpRequest, invitation: Invitation, form: NewPasswordForm) -> Memory | None:
    if isinstance(request.user, User):
        return accept(invitation=invitation, user=request.user)
    if not form.is_valid():
        return None
    memory = accept_with_new_account(invitation=invitation, password=form.cleaned_data["password"])
    start_session(request, memory.user)
    return memory
