"""Everything that a program may depend on, one line each."""

import re

import click
from django.apps import apps

from memoryapp.api.rest.urls import api
from memoryapp.cli.group import memoryapp
from memoryapp.memory.preferences import NAMES
from memoryapp.tools.registry import TOOLS
from tests.support.data import ROOT
from tests.support.furnished import routes


def variables():
    """Those that the settings read, and those read before Django loads."""
    in_settings = re.findall(r'\b(?:env\.\w+|number)\(\s*"(\w+)"', (ROOT / "config/settings.py").read_text())
    source = "".join(path.read_text() for path in (ROOT / "memoryapp").rglob("*.py"))
    return sorted({*in_settings, *re.findall(r'"MEMORYAPP_([A-Z_]+)"', source)})


def commands(command=memoryapp, name="memoryapp"):
    """Each command and subcommand, as (name, command)."""
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from commands(command.get_command(context, each), f"{name} {each}")


def _command_lines():
    for name, command in commands():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"command {name} {spelling}" for spelling in parameter.opts)
            choices = getattr(parameter.type, "choices", ())
            yield from (f"command {name} {parameter.opts[0]}={choice}" for choice in choices)


def _rest_lines():
    document = api.get_openapi_schema(path_prefix="/api/v1/")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = f"rest {method.upper()} {path}"
            yield from (f"{name} {status}" for status in operation["responses"] if int(status) < 300)
            yield from (
                f"{name} ?{each['name']}" for each in operation["parameters"] if each["in"] == "query"
            )
    for name, schema in document["components"]["schemas"].items():
        yield from (f"rest {name}.{field}" for field in schema.get("properties", ()))
        yield from (f"rest {name}={value}" for value in schema.get("enum", ()))


def current_interface():
    from config.asgi import MOUNTS

    tables = apps.get_app_config("memoryapp").get_models()
    return {
        *_command_lines(),
        *_rest_lines(),
        *(f"route {route}" for route, _ in routes()),
        *(f"route /{segment}" for segment in MOUNTS),
        *(f"variable MEMORYAPP_{name}" for name in variables()),
        *(f"setting {key}" for key in NAMES),
        *(f"mcp {name}" for name in TOOLS),
        *(
            f"mcp {key} {name}"
            for key, tool in TOOLS.items()
            for name in tool.spec.parameters.get("properties", ())
        ),
        *(
            f"field {table.__name__}.{field.name}"
            for table in tables
            for field in table._meta.concrete_fields
        ),
    }
