"""Dialogs that state a count act only while that count is true."""

from memoryapp.web.access import PageRequest


def is_confirmed(request: PageRequest, count: int) -> bool:
    """When it is not, show the dialog again: memory/_count.html then says that the number changed."""
    return request.POST.get("count") == str(count)
