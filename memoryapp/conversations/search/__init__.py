"""Full-text search of what was said in conversations."""
