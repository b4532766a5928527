"""Provider keys at rest, encrypted under the installation's secret key."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

from memoryapp.errors import Code, Refusal

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    if not sealed:
        return ""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        message = "The stored key cannot be read, because memoryapp's secret key has changed. Enter it again."
        raise Refusal(Code.UNAVAILABLE, message) from None


def _cipher() -> "Fernet":
    from cryptography.fernet import Fernet

    key = salted_hmac("memoryapp.sealing", "provider keys", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
