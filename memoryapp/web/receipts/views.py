from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from memoryapp.web.access import PageRequest
from memoryapp.web.receipts.lines import ReceiptLines
from memoryapp.web.receipts.stops import stop_on


@require_GET
def receipt(request: PageRequest, receipt_id: UUID) -> HttpResponse:
    found = get_object_or_404(request.memory.receipts, pk=receipt_id)
    shown = {
        "receipt": found,
        "lines": ReceiptLines(found),
        "call": found.calls.first(),
        "stop": stop_on(found),
    }
    return render(request, "receipts/receipt.html", shown)
