from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error

from memoryapp.chat.setup.fixed_model import fixed_connection
from memoryapp.errors import Refusal


def check_model_settings(app_configs: Any, **kwargs: Any) -> list[CheckMessage]:
    problems: list[CheckMessage] = [
        Error(
            f"MEMORYAPP_MODEL_HOSTS holds {entry!r}, which is not a host.",
            hint="List each as host or host:port, without a scheme, a path or a wildcard.",
            id="memoryapp.E021",
        )
        for entry in settings.MODEL_HOSTS
        if "/" in entry or "*" in entry
    ]
    try:
        fixed_connection()
    except Refusal as refusal:
        hint = "Or unset the MEMORYAPP_MODEL variables, and choose a model on the Models page."
        problems.append(Error(refusal.message, hint=hint, id="memoryapp.E020"))
    return problems
