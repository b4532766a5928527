"""The inspector's costs: storing a long conversation, showing one, reading a large log, and having many."""

import argparse
import os
from importlib import import_module

import django
from django.core.management import call_command

PARTS = ["storage", "pages", "trajectory", "logs", "many"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=PARTS)
chosen = parser.parse_args().only

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
call_command("migrate", verbosity=0)
for name in [chosen] if chosen else PARTS:
    import_module(f"{__package__}.{name}").run()
