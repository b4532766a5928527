"""The records of stopped commands, and what is known of each besides."""

from django.db.models import QuerySet

from memoryapp.formats.loose import Json
from memoryapp.models import Conversation, Record, Stop

PRODUCER = "Stopped command"


def stop_records(conversation: Conversation) -> QuerySet[Record]:
    return conversation.records.filter(kind=Record.Kind.INJECTION, producer=PRODUCER)


def stop_facts(conversation: Conversation) -> dict[str, Json]:
    """By receipt id: the stopped call's id, and each note's outcome by the note's id.

    A download adds them to the record's `data`, as its copy has no `Stop` rows.
    """
    facts: dict[str, Json] = {}
    stops = Stop.objects.filter(conversation=conversation).exclude(receipt=None)
    for receipt, call_id, note, outcome in stops.values_list("receipt", "tool_use_id", "note", "outcome"):
        facts.setdefault(str(receipt), {"call_id": call_id, "outcomes": {}})["outcomes"][str(note)] = outcome
    return facts
