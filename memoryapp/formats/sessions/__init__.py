"""What the readers of all session logs share: items to read, and the events that they become."""
