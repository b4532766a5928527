"""Imports: a reading becomes a preview (`previews`), which is weighed (`planning`) and saved (`saving`)."""
