from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import known_project
from memoryapp.api.rest.shapes import Input
from memoryapp.checks.trial import try_check
from memoryapp.errors import Code, Refusal
from memoryapp.models import OnMatch

router = Router(tags=["checks"])


class TrialIn(Input):
    commands: list[str] = Field(min_length=1)
    run_first: list[str] = Field([])
    on_match: OnMatch = OnMatch.REMIND
    project: str | None = Field(None, description="A project's path. Without one, all sessions are tried.")
    project_id: UUID | None = None


class Example(BaseModel):
    command: str
    conversation: UUID
    at: datetime
    stopped: bool


class TrialOut(BaseModel):
    matched: int = Field(description="Shell calls, as is `stopped`.")
    stopped: int
    conversations: int
    examples: list[Example] = Field(description="The latest matches, newest first.")


@router.post("/checks/try", response={200: TrialOut, **REFUSALS})
def try_on_history(request: ApiRequest, body: TrialIn) -> dict[str, Any]:
    """What a check would have done in the recorded sessions. Nothing is saved."""
    project = known_project(request.memory, body.project, body.project_id)
    if body.project and project is None:
        raise Refusal(Code.NOT_FOUND, "No project has that folder.", field="project")
    return try_check(
        memory=request.memory,
        commands=body.commands,
        run_first=body.run_first,
        on_match=body.on_match,
        project=project,
    ).as_json()
