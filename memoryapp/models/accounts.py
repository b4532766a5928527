from django.contrib.auth.models import AbstractUser
from django.db import models

from .base import PublicModel


class User(PublicModel, AbstractUser):
    pass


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
