"""Accounts in team mode."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from memoryapp.accounts.people import OWNER_USERNAME, find_user
from memoryapp.errors import Code, Refusal
from memoryapp.memory.validation import required_line, within
from memoryapp.models import User
from memoryapp.models.purging import purge_deleted_text
from memoryapp.models.transactions import write_transaction

EMAIL_LENGTH = 150
PASSWORD_LENGTH = 1_024


def clean_email(email: str) -> str:
    email = required_line(email, EMAIL_LENGTH, field="email").lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refusal(Code.INVALID, f"'{email}' is not an email address.", field="email") from None
    return email


def new_user(*, email: str, password: str | None = None, email_confirmed: bool = False) -> User:
    """Not yet saved: hashing a password is slow, and belongs outside a transaction."""
    email = clean_email(email)
    user = User(username=email, email=email, email_confirmed=email_confirmed)
    _give_password(user, password)
    return user


def save_new_user(user: User) -> User:
    with write_transaction():
        _check_free(user.email)
        user.save(force_insert=True)
    return user


def set_password(*, user: User, password: str) -> None:
    """This signs the person out everywhere."""
    _give_password(user, password)
    with write_transaction():
        user.save(update_fields=["password"])


def set_active(*, user: User, active: bool) -> None:
    user.is_active = active
    with write_transaction():
        user.save(update_fields=["is_active"])


def delete_user(*, user: User) -> None:
    with write_transaction():
        user.delete()
    purge_deleted_text()


def adopt_owner(*, email: str) -> User:
    """Turn the one person of single-user mode into an account, with all that they have."""
    email = clean_email(email)
    with write_transaction():
        owner = find_user(OWNER_USERNAME)
        if owner is None:
            raise Refusal(Code.NOT_FOUND, "This database has no single-user data to adopt.")
        _check_free(email)
        owner.username = owner.email = email
        owner.email_confirmed = True
        owner.save()
    return owner


def _check_free(email: str) -> None:
    if find_user(email):
        raise Refusal(Code.DUPLICATE, f"There is already an account for {email}.", field="email")


def _give_password(user: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(within(password, PASSWORD_LENGTH, field="password"), user)
        except ValidationError as error:
            raise Refusal(Code.INVALID, " ".join(error.messages), field="password") from None
    user.set_password(password)
