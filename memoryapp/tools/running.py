"""Runs one call of a tool: reads the model's arguments, applies the guards and reports the outcome."""

import json
import re

from memoryapp.errors import Code, Refusal
from memoryapp.limits import MESSAGE_LENGTH
from memoryapp.llm.types import ToolSpec
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.guards import check_may_write, check_not_private
from memoryapp.memory.agents.types import Caller, Outcome, Status
from memoryapp.memory.validation import within
from memoryapp.text import shorten, storable
from memoryapp.tools.registry import TOOLS, Arguments


def run_tool(
    *, caller: Caller, name: str, arguments: object, key: str = "", over_mcp: bool = False
) -> Outcome:
    """A model's mistake is a refused outcome, never an error. `arguments` may be JSON text.

    A second call with the same `key` changes nothing, and gives the outcome of the first.
    """
    try:
        known = [each for each, tool in TOOLS.items() if over_mcp or not tool.offered.is_only_over_mcp]
        if name not in known:
            names = ", ".join(known)
            raise Refusal(Code.INVALID, f"There is no tool “{shorten(name, 64)}”. The tools are: {names}.")
        tool = TOOLS[name]
        if tool.offered.is_only_over_mcp:
            # These apply their own guards, and take a message or a query of any length.
            return tool.run(caller, _plain_arguments(tool.spec, arguments), key)
        check_not_private(caller)
        caller = check_may_write(caller) if tool.writes else caller
        outcome = tool.run(caller, _read_arguments(tool.spec, arguments), key)
    except Refusal as refusal:
        outcome = Outcome.refused(refusal)
    if outcome.status in (Status.REFUSED, Status.NO_MATCH, Status.AMBIGUOUS):
        # A retry can fail because the first call worked: its note is gone by now.
        return writes.earlier_outcome(caller, key) or outcome
    return outcome


def _plain_arguments(tool: ToolSpec, arguments: object) -> Arguments:
    """The required ones are strings, and the others whole numbers."""
    given = arguments if isinstance(arguments, dict) else {}
    for name in tool.parameters["required"]:
        if not isinstance(given.get(name), str):
            raise Refusal(Code.INVALID, f"'{name}' must be a string.", field=name)
    read: Arguments = {name: storable(given[name]) for name in tool.parameters["required"]}
    for name in tool.parameters["properties"].keys() - read.keys():
        if given.get(name) not in (None, ""):
            if not re.fullmatch("[0-9]{1,9}", str(given[name])):
                raise Refusal(Code.INVALID, f"'{name}' must be a whole number.", field=name)
            read[name] = int(given[name])
    return read


def _read_arguments(tool: ToolSpec, arguments: object) -> Arguments:
    """The tool's own arguments. Models fill those that they don't need with null or "", so those go."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            raise Refusal(Code.INVALID, "The arguments are not valid JSON. Send them again.") from None
    if not isinstance(arguments, dict | None):
        raise Refusal(Code.INVALID, "The arguments must be a JSON object. Send them again.")
    read = {}
    for name, schema in tool.parameters["properties"].items():
        value = (arguments or {}).get(name)
        if schema["type"] == "array":
            value = [
                text
                for item in (value if isinstance(value, list) else [value])
                if (text := _text(name, item))
            ]
        else:
            value = _text(name, value).strip().lower() if "enum" in schema else _text(name, value)
        if value:
            read[name] = value
    return read


def _text(name: str, value: object) -> str:
    if not isinstance(value, str | None):
        raise Refusal(Code.INVALID, f"'{name}' must be a string.", field=name)
    return within(storable(value), MESSAGE_LENGTH, field=name) if value and value.strip() else ""
