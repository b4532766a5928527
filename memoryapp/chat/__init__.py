"""The built-in chat: the turn loop, tools, compaction and learning."""
