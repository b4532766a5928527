"""What agents may do with notes: their tools, the guards, the evidence, and proposals."""
