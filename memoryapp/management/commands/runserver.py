"""Django's own runserver is WSGI, which buffers streams and runs no background work."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from memoryapp.addresses import DEFAULT_PORT
from memoryapp.cli.migrating import migrate
from memoryapp.cli.server import offer_sign_in, serve
from memoryapp.errors import Refusal


class Command(BaseCommand):
    help = "Start the same server as `memoryapp serve`, without opening a browser."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("addrport", nargs="?", default=str(DEFAULT_PORT), help="PORT or HOST:PORT")
        parser.add_argument("--noreload", action="store_true", help="Accepted; this server never reloads.")

    def handle(self, *args: Any, addrport: str, **options: Any) -> None:
        host, _, port = addrport.rpartition(":")
        if not port.isdecimal() or int(port) > 65_535:
            raise CommandError(f"'{addrport}' is not a port or HOST:PORT.")
        try:
            migrate()
            serve(host=host.strip("[]") or "127.0.0.1", port=int(port), with_worker=True, greet=offer_sign_in)
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal
