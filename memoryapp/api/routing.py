from collections.abc import Callable

from django.http import HttpRequest, HttpResponse


def rest_urls_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """REST has a URLconf of its own: its errors are JSON, and pages start without loading its libraries."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/api/"):
            request.urlconf = "memoryapp.api.rest.urls"
        return get_response(request)

    return middleware
