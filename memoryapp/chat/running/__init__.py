"""Running a turn: its lease, its model calls, its tool calls and its compactions."""
