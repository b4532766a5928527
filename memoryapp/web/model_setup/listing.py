"""What the Models page and the chat's first-run choices show."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from memoryapp.llm.local.runtime import why_unavailable
from memoryapp.llm.local.sources import CATALOGUE, source_named
from memoryapp.models import Api, Download, Memory, ModelConnection
from memoryapp.providers.connections import active_connection, name_of, window_of
from memoryapp.providers.fixed_model import fixed_connection
from memoryapp.providers.model_setup import may_set_models
from memoryapp.providers.servers import HUB_URL, PRESETS, callable_presets, may_call


@dataclass(frozen=True)
class Card:
    row: ModelConnection
    name: str
    place: str
    window: int | None
    download: Download | None
    removal_deletes_file: bool


def listing(memory: Memory) -> dict[str, Any]:
    may_set = may_set_models(memory)
    fixed = active_connection(memory) if fixed_connection() else None
    rows = memory.tenant.model_connections.select_related("download")
    cards = [_card(row) for row in ([fixed] if fixed else rows) if may_set or row.is_active]
    added = {card.row.model for card in cards}
    return {
        "cards": cards,
        "is_fixed": fixed is not None,
        "may_set": may_set,
        "is_team": settings.TEAM_MODE,
        "is_busy": any(card.download and card.download.state != Download.State.FAILED for card in cards),
        "catalogue": [entry for entry in CATALOGUE if entry.name not in added and may_call(HUB_URL)],
        "why_no_local": why_unavailable(),
        "presets": callable_presets(),
        "allowed_hosts": settings.MODEL_HOSTS,
    }


def _card(row: ModelConnection) -> Card:
    is_local = row.api == Api.LOCAL
    if is_local:
        place = "Runs on the server" if settings.TEAM_MODE else "Runs on this computer"
    else:
        preset = PRESETS.get(row.preset)
        kind = preset.title if preset and preset.url else row.get_api_display()
        place = f"{kind} at {urlsplit(row.url).netloc}"
    was_downloaded = is_local and bool(source_named(row.model).repo)
    return Card(row, name_of(row), place, window_of(row), getattr(row, "download", None), was_downloaded)
