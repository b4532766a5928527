from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from memoryapp.addresses import LOOPBACK_HOSTS


def check_secret_key(app_configs: Any, **kwargs: Any) -> list[checks.CheckMessage]:
    try:
        settings.SECRET_KEY  # noqa: B018 - Django refuses to give an empty one
    except ImproperlyConfigured:
        hint = (
            "Put your copy of it back. Or delete the file to get a new key; "
            "you then sign in again and enter your providers' keys again."
        )
        return [checks.Error(f"{settings.HOME / 'secret-key'} is empty.", hint, id="memoryapp.E104")]
    return []


def check_team_settings(app_configs: Any, **kwargs: Any) -> list[checks.CheckMessage]:
    found: list[checks.CheckMessage] = []
    public = urlsplit(settings.PUBLIC_URL)
    if settings.PUBLIC_URL and (public.scheme not in ("http", "https") or not public.hostname or public.path):
        hint = "Give a scheme and a host with no path, such as https://memory.example.com."
        found.append(checks.Error("MEMORYAPP_PUBLIC_URL is not an address.", hint, id="memoryapp.E101"))
    elif settings.TEAM_MODE and not settings.PUBLIC_URL:
        hint = "Set MEMORYAPP_PUBLIC_URL to the address that people will use."
        found.append(checks.Warning("Only this computer can reach the server.", hint, id="memoryapp.W101"))
    elif settings.TEAM_MODE and public.scheme == "http" and public.hostname not in LOOPBACK_HOSTS:
        hint = "Put a reverse proxy with TLS in front, and make MEMORYAPP_PUBLIC_URL https."
        found.append(checks.Warning("Passwords and notes travel unencrypted.", hint, id="memoryapp.W102"))
    if settings.OIDC_ISSUER and not (settings.TEAM_MODE and settings.OIDC_CLIENT_ID):
        hint = "It needs MEMORYAPP_MODE=team and MEMORYAPP_OIDC_CLIENT_ID."
        found.append(checks.Error("Single sign-on is only partly set up.", hint, id="memoryapp.E102"))
    if settings.DEBUG and settings.TEAM_MODE:
        hint = "Unset MEMORYAPP_DEBUG."
        found.append(
            checks.Error("Debug pages would show one person's data to another.", hint, id="memoryapp.E103")
        )
    return found
