"""Ways in for programs: REST, MCP, hooks and the gateway."""
