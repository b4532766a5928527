"""Notes that act when an agent runs a command: judging a line, stopping it, and the trial on history."""
