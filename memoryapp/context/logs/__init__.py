"""Session logs, into the inspector and out of it."""

from .importing import Imported as Imported
from .importing import import_log as import_log
