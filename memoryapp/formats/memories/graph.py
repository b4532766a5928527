"""The knowledge graph of the MCP reference memory server and its forks: a note for each observation."""

import re
from dataclasses import replace
from typing import Any

from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import is_procedure, kind_of
from memoryapp.formats.memories.records import (
    DATE_FIELDS,
    EXPIRY_FIELDS,
    TEXT_FIELDS,
    as_text,
    first_of,
    has_text,
    named,
    set_last_day,
)

FORMAT = "mcp-memory"
_OF_STEPS = re.compile(r"workflow|how[-_ ]?to|playbook|recipe", re.I)


def is_graph_record(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_entity = "name" in record and ("observations" in record or "entityType" in record)
    return is_entity or ({"from", "to"} <= record.keys() and not has_text(record))


def read_graph(records: list[Any], reading: Reading) -> None:
    for record in records:
        fields = named(record) if isinstance(record, dict) else {}
        relation = [fields.get("from"), first_of(fields, ("relation_type", "relation")), fields.get("to")]
        if _is_words(fields.get("name")):
            _read_entity(fields, reading)
        elif all(map(_is_words, relation)):
            # A relation reads as a sentence whether or not its ends are entities of the file.
            text = f"{relation[0]} {str(relation[1]).replace('_', ' ')} {relation[2]}"
            day, unclear = read_date(first_of(fields, DATE_FIELDS))
            entry = ParsedNote(text, date=day, unclear_date=unclear)
            set_last_day(entry, fields, reading)
            reading.add(entry)
        else:
            reading.skip(as_text(record), "It is neither an entity with a name nor a whole relation.")


def _read_entity(entity: dict[str, Any], reading: Reading) -> None:
    name = entity["name"].strip()
    kind = kind_of(str(entity.get("entity_type", ""))) or "fact"
    observations = entity.get("observations") or []
    if not observations:
        reading.skip(name, "This entity has no observations.")
    entries = []
    for observation in observations if isinstance(observations, list) else [observations]:
        fields = named(observation) if isinstance(observation, dict) else {"text": observation}
        text = first_of(fields, TEXT_FIELDS)
        if _is_words(text):
            day, unclear = read_date(first_of(fields, DATE_FIELDS) or first_of(entity, DATE_FIELDS))
            entry = ParsedNote(text.strip(), kind=kind, date=day, unclear_date=unclear, lead=f"{name}: ")
            set_last_day(entry, fields if first_of(fields, EXPIRY_FIELDS) else entity, reading)
            entries.append(entry)
        else:
            reading.skip(f"{name}: {as_text(observation)}", "This observation has no text.")
    steps, label = [entry.text for entry in entries], f"{name} {entity.get('entity_type', '')}"
    if len(steps) > 1 and (is_procedure(label, steps) or _OF_STEPS.search(label)):
        text = "\n".join(f"- {step}" for step in steps)
        entries = [replace(entries[-1], text=text, title=name, lead=f"{name}:\n")]
    for entry in entries:
        reading.add(entry)


def _is_words(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
