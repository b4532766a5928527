"""Views and forms: a module or package a page."""
