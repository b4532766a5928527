"""The built-in chat: the turn loop, tools and compaction."""
