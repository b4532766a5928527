"""What goes into a chat's next request, and how much room each part has."""
