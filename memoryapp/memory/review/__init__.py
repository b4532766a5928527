"""What deserves a look, found as notes change, and the fixes for it."""
