"""Session logs, into the inspector and out of it."""
