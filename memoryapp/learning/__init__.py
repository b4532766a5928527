"""Reading finished chats for what is worth keeping."""
