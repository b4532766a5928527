"""Every rule about notes."""
