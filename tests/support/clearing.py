"""Clearing and erasing, taken to their end."""

from memoryapp.formats.note_traces import blot
from memoryapp.memory.clearing import start_clearing_all, start_clearing_scope
from memoryapp.memory.erasing import start_erasing_all
from memoryapp.memory.operations import batch_of, wait_for
from memoryapp.memory.scrubbing import Scrubber


def clear_scope(**arguments):
    return batch_of(wait_for(start_clearing_scope(**arguments)))


def clear_all(**arguments):
    return batch_of(wait_for(start_clearing_all(**arguments)))


def erase_all(**arguments):
    return wait_for(start_erasing_all(**arguments)).count


def blotted(text, *, of):
    """The text without its whole copies of the others."""
    return blot(text, [span for match in Scrubber(of).find(text) if match.is_whole for span in match.spans])
