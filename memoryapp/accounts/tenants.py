"""Tenants and their members. Being an admin gives no sight of anyone's memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F
from django.utils import timezone
from django.utils.text import slugify

from memoryapp.errors import Code, Refusal
from memoryapp.memory.validation import required_line
from memoryapp.models import Agent, Membership, Tenant, User
from memoryapp.models.transactions import write_transaction

NAME_LENGTH = 120
SLUG_LENGTH = 64


def is_admin(*, user: User, tenant: Tenant) -> bool:
    return tenant.memberships.filter(user=user, is_admin=True).exists()


def require_admin(*, user: User, tenant: Tenant) -> None:
    if not is_admin(user=user, tenant=tenant):
        raise Refusal(Code.FORBIDDEN, f"Only an admin of {tenant.name} can do this.")


def create_tenant(*, name: str, slug: str = "") -> Tenant:
    name = required_line(name, NAME_LENGTH, field="name")
    slug = slugify(slug or name)[:SLUG_LENGTH]
    if not slug:
        raise Refusal(Code.INVALID, "Give the tenant a slug of Latin letters or digits.", field="slug")
    with write_transaction():
        if Tenant.objects.filter(slug=slug).exists():
            raise Refusal(Code.DUPLICATE, f"There is already a tenant '{slug}'.", field="slug")
        return Tenant.objects.create(name=name, slug=slug)


def edit_tenant(*, tenant: Tenant, name: str | None = None, enforce_figures_rule: bool | None = None) -> None:
    with locked_tenant(tenant):
        if name is not None:
            tenant.name = required_line(name, NAME_LENGTH, field="name")
        if enforce_figures_rule is not None:
            tenant.enforce_figures_rule = enforce_figures_rule
        tenant.save()
        tenant.memories.update(revision=F("revision") + 1)


def set_admin(*, membership: Membership, admin: bool) -> None:
    with locked_tenant(membership.tenant):
        if not admin:
            _check_not_last_admin(membership)
            _withdraw_invitations(membership)
        Membership.objects.filter(pk=membership.pk).update(is_admin=admin)


def remove_member(*, membership: Membership) -> None:
    """Their tokens end for good. Their memory stays, closed to everyone, in case they come back."""
    tenant = membership.tenant
    with locked_tenant(tenant):
        _check_not_last_admin(membership)
        tokens = Agent.objects.filter(memory__tenant=tenant, memory__user=membership.user, is_builtin=False)
        tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        _withdraw_invitations(membership)
        membership.delete()


@contextmanager
def locked_tenant(tenant: Tenant) -> Iterator[None]:
    """A transaction that holds the tenant's row. Take it before any of its models or memories."""
    with write_transaction():
        tenant.refresh_from_db(from_queryset=Tenant.objects.select_for_update(no_key=True))
        yield


def _withdraw_invitations(membership: Membership) -> None:
    """Whoever is no longer an admin could otherwise let themselves back in under another address."""
    membership.tenant.invitations.filter(invited_by=membership.user).delete()


def _check_not_last_admin(membership: Membership) -> None:
    admins = membership.tenant.memberships.filter(is_admin=True)
    if list(admins.values_list("pk", flat=True)[:2]) == [membership.pk]:
        message = f"{membership.tenant.name} needs an admin. Make someone else one first."
        raise Refusal(Code.CONFLICT, message)
