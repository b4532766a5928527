"""The figures of the log that was just read."""

from typing import Any

from memoryapp.clients.logs import DOWNLOAD
from memoryapp.context.figures import call_report, main_compactions
from memoryapp.context.logs.importing import Imported
from memoryapp.context.merging import seen
from memoryapp.formats.sessions.events import MICROCOMPACTION
from memoryapp.models import ModelCall, Way


def log_report(imported: Imported) -> dict[str, Any]:
    """Only what the file holds, although its conversation may know more from other ways."""
    conversation = imported.conversation
    calls, compactions = conversation.calls.all(), main_compactions(conversation)
    if imported.format != DOWNLOAD:
        calls, compactions = seen(calls, Way.LOG), seen(compactions, Way.LOG)
    main = calls.filter(purpose=ModelCall.Purpose.MAIN)
    cleared = conversation.records.filter(producer=MICROCOMPACTION, thread="")
    cleared_at = cleared.values_list("created_at", flat=True)
    return {
        "format": imported.format,
        **call_report(conversation, calls, compactions),
        "microcompactions": [
            {"after_call": main.filter(created_at__lte=time).count()} for time in cleared_at
        ],
        "problems": imported.problems.first,
        "problem_count": imported.problems.count,
        "new_calls": imported.new_calls,
        "id": str(conversation.pk),
    }
