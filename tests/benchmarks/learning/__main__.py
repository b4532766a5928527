"""Precision and recall of learning, with the model that the MEMORYAPP_MODEL variables name."""

import argparse
import os
import tempfile

import django


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="print what was kept from each chat")
    options = parser.parse_args()
    if not os.environ.get("MEMORYAPP_MODEL"):
        parser.error("name a model with MEMORYAPP_MODEL_API and MEMORYAPP_MODEL; see docs/configuration.md")

    with tempfile.TemporaryDirectory(prefix="memoryapp-benchmark-") as home:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            MEMORYAPP_HOME=home,
            MEMORYAPP_DATABASE_URL="",
            MEMORYAPP_MODE="single",
            # Every memory starts empty, so there is nothing to compare by meaning.
            MEMORYAPP_EMBEDDING_MODEL="off",
        )
        django.setup()
        from django.conf import settings
        from django.core.management import call_command

        from memoryapp.llm.local import runtime
        from memoryapp.llm.local.sources import source_named
        from tests.benchmarks.learning.scoring import report

        call_command("migrate", verbosity=0)
        if settings.MODEL_API == "local":
            list(runtime.fetch(source_named(settings.MODEL)))
        print(f"Model: {settings.MODEL}")
        try:
            report(options.verbose)
        finally:
            runtime.unload_all()


main()
