"""What agents may do with notes: the guards, the evidence, and proposals."""
