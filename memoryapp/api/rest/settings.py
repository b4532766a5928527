from typing import Any

from ninja import Router
from pydantic import BaseModel, RootModel

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.memory.preferences import apply_settings_document, settings_document
from memoryapp.models import Saves

router = Router(tags=["settings"])


class RecallSettings(BaseModel):
    limit: int
    index: bool


class LearningSettings(BaseModel):
    enabled: bool


class MemorySettings(BaseModel):
    enabled: bool
    profile: bool
    saves: Saves
    budget: int
    keep_figures_out: bool
    retention_days: int
    time_zone: str
    recall: RecallSettings
    distill: LearningSettings


class SettingsOut(BaseModel):
    memory: MemorySettings


class SettingsPatch(RootModel[dict[str, Any]]):
    """Any part of the settings, in the shape that GET gives or by dotted keys."""


@router.get("/settings", response={200: SettingsOut, **REFUSALS})
def read_settings(request: ApiRequest) -> dict[str, Any]:
    return settings_document(request.memory)


@router.patch("/settings", response={200: SettingsOut, **REFUSALS})
def change_settings(request: ApiRequest, body: SettingsPatch) -> dict[str, Any]:
    apply_settings_document(memory=request.memory, document=body.root)
    return settings_document(request.memory)
