"""Single-use sign-in links, which only someone with the terminal can make."""

import secrets
from datetime import timedelta
from urllib.parse import quote

from django.utils import timezone

from memoryapp.accounts.tokens import digest
from memoryapp.addresses import absolute_url
from memoryapp.models import SignInLink, User
from memoryapp.models.transactions import write_transaction

LIFETIME = timedelta(hours=1)


def make_sign_in_link(user: User, *, next_page: str = "/") -> str:
    token = secrets.token_urlsafe(32)
    now = timezone.now()
    with write_transaction():
        SignInLink.objects.filter(expires_at__lt=now).delete()
        SignInLink.objects.create(user=user, token_hash=digest(token), expires_at=now + LIFETIME)
    # Spelled out, because reverse() would load every view before the server could start.
    return absolute_url(f"/sign-in/{token}/" + (f"?next={quote(next_page)}" if next_page != "/" else ""))


def redeem_sign_in_link(token: str) -> User | None:
    with write_transaction():
        links = SignInLink.objects.filter(
            token_hash=digest(token), expires_at__gt=timezone.now(), user__is_active=True
        )
        link = links.select_related("user").first()
        return link.user if link and link.delete()[0] else None
