import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import include, path

from memoryapp.api.health import health
from memoryapp.errors import Code
from memoryapp.faults import cause_of

urlpatterns = [
    path("healthz", health, name="health"),
    path("", include("memoryapp.web.urls")),
]


def handler500(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, whose session may need the database."""
    cause = cause_of(sys.exception())
    if "HX-Request" in request.headers:
        return JsonResponse({"error": {"code": Code.UNAVAILABLE, "message": cause}}, status=500)
    return HttpResponse(render_to_string("500.html", {"cause": cause}), status=500)
