"""Checking a password, with a limit on guesses."""

from datetime import timedelta

from django.contrib.auth import authenticate
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memoryapp.errors import Code, Refusal
from memoryapp.models import PasswordAttempt, User
from memoryapp.models.transactions import write_transaction
from memoryapp.text import one_line

WINDOW_MINUTES = 15
# The first is low and the second high, so that a stranger cannot easily lock someone out.
TRIES_PER_ACCOUNT_AND_ADDRESS = 5
TRIES_PER_ACCOUNT = 50
TRIES_PER_ADDRESS = 100


def check_password(*, email: str, password: str, address: str) -> User:
    email = one_line(email).lower()
    attempt = _count_attempt(email, address)
    user = authenticate(username=email, password=password)
    if user is None:
        raise Refusal(Code.UNAUTHORIZED, "The email address or the password is wrong.")
    with write_transaction():
        PasswordAttempt.objects.filter(
            account_hash=attempt.account_hash, address_hash=attempt.address_hash
        ).delete()
    return user


def _count_attempt(email: str, address: str) -> PasswordAttempt:
    """Stored before it is counted and checked, so that guesses sent all at once count too."""
    attempts = PasswordAttempt.objects
    with write_transaction():
        attempts.filter(created_at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
        attempt = attempts.create(account_hash=_hashed(email), address_hash=_hashed(address))
    on_account = attempts.filter(account_hash=attempt.account_hash)
    if (
        on_account.filter(address_hash=attempt.address_hash).count() > TRIES_PER_ACCOUNT_AND_ADDRESS
        or on_account.count() > TRIES_PER_ACCOUNT
        or attempts.filter(address_hash=attempt.address_hash).count() > TRIES_PER_ADDRESS
    ):
        with write_transaction():
            attempt.delete()
        raise Refusal(Code.LIMIT_REACHED, f"Too many wrong passwords. Try again in {WINDOW_MINUTES} minutes.")
    return attempt


def _hashed(value: str) -> str:
    # People type passwords into the email field by mistake.
    return salted_hmac("memoryapp.passwords", value, algorithm="sha256").hexdigest()
