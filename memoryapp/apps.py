from django.apps import AppConfig
from django.conf import settings
from django.core.checks import register
from django.db.models.signals import post_migrate, pre_migrate

from memoryapp.zones import restore_computer_zone


class MemoryappConfig(AppConfig):
    name = "memoryapp"

    def ready(self) -> None:
        restore_computer_zone(settings.COMPUTER_TZ)
        from memoryapp.accounts.checks import check_secret_key, check_team_settings
        from memoryapp.conversations.search import schema
        from memoryapp.providers.fixed_model import check_model_settings

        for check in (check_secret_key, check_team_settings, check_model_settings):
            register(check, self.name)
        pre_migrate.connect(schema.take_down, sender=self)
        post_migrate.connect(schema.set_up, sender=self)
