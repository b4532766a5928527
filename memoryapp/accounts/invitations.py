"""Invitations are links that an admin passes on; memoryapp sends no mail."""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from memoryapp.accounts.people import add_member
from memoryapp.accounts.tokens import digest
from memoryapp.accounts.users import clean_email, new_user, save_new_user
from memoryapp.addresses import absolute_url
from memoryapp.errors import Code, Refusal
from memoryapp.models import Invitation, Memory, Tenant, User
from memoryapp.models.transactions import write_transaction

LIFETIME = timedelta(days=7)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("tenant", "invited_by")


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().filter(token_hash=digest(token)).first()


def invite(*, tenant: Tenant, email: str, is_admin: bool = False, invited_by: User | None = None) -> str:
    """The link, which is shown once. It replaces an earlier one for the same address."""
    email, token = clean_email(email), secrets.token_urlsafe(32)
    if tenant.memberships.filter(user__username=email).exists():
        raise Refusal(Code.DUPLICATE, f"{email} is already a member of {tenant.name}.", field="email")
    details = {"is_admin": is_admin, "token_hash": digest(token), "expires_at": timezone.now() + LIFETIME}
    with write_transaction():
        tenant.invitations.update_or_create(email=email, defaults=details | {"invited_by": invited_by})
    return absolute_url(reverse("invitation", args=[token]))


def withdraw(*, invitation: Invitation) -> None:
    with write_transaction():
        invitation.delete()


def accept(*, invitation: Invitation, user: User) -> Memory:
    if user.username != invitation.email:
        raise Refusal(
            Code.FORBIDDEN, f"This invitation is for {invitation.email}. Sign in with that address."
        )
    with write_transaction():
        if not open_invitations().filter(pk=invitation.pk).delete()[0]:
            raise Refusal(Code.NOT_FOUND, "This invitation has been used or withdrawn. Ask for a new one.")
        return add_member(user=user, tenant=invitation.tenant, is_admin=invitation.is_admin)


def accept_with_new_account(*, invitation: Invitation, password: str) -> Memory:
    user = new_user(email=invitation.email, password=password)
    with write_transaction():
        return accept(invitation=invitation, user=save_new_user(user))
