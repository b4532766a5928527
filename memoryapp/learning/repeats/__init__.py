"""You keep saying: what the user has typed in several conversations, found with no language model."""
