from django.apps import AppConfig
from django.core.checks import register


class MemoryappConfig(AppConfig):
    name = "memoryapp"

    def ready(self) -> None:
        from memoryapp.accounts.checks import check_secret_key, check_team_settings
        from memoryapp.chat.setup.fixed_model import check_model_settings

        for check in (check_secret_key, check_team_settings, check_model_settings):
            register(check, self.name)
