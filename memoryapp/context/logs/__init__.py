"""Session logs, into the inspector and out of it."""

from memoryapp.context.logs.importing import Imported as Imported
from memoryapp.context.logs.importing import import_log as import_log
