"""Memory files, session logs and wire formats. No Django here."""
