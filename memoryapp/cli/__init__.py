"""The memoryapp command: a module a subcommand."""
