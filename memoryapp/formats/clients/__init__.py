"""The configuration files of outside agents: what we add to them, and how it is taken out again."""
