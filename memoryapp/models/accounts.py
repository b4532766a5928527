from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from memoryapp.models.base import PublicModel


class User(PublicModel, AbstractUser):
    """In team mode the username is the email address, in lower case."""

    # The operator or the identity provider vouched for the address. An invitation alone does not.
    email_confirmed = models.BooleanField(default=False)


class Tenant(PublicModel):
    name = models.CharField(max_length=120)
    slug = models.SlugField(max_length=64, unique=True)
    enforce_figures_rule = models.BooleanField(default=False)


class Membership(PublicModel):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    is_admin = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "tenant"], name="one_membership_per_tenant")]


class SignInLink(models.Model):
    """Deleted when used."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Invitation(PublicModel):
    """Deleted when accepted or withdrawn."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    is_admin = models.BooleanField(default=False)
    # None where the operator made it with the command, or an earlier release did.
    invited_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["email"]
        constraints = [models.UniqueConstraint(fields=["tenant", "email"], name="one_invitation_per_email")]


class Identity(models.Model):
    """A person as an OpenID Connect provider knows them."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=1_024)
    subject = models.CharField(max_length=255)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]


class PasswordAttempt(models.Model):
    """A try at a password that has not succeeded. In the database, so that every process counts it."""

    account_hash = models.CharField(max_length=64, db_index=True)
    address_hash = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
