"""Tables and constraints. The rules that change them live in the packages above."""

from memoryapp.models.accounts import (
    Identity,
    Invitation,
    Membership,
    PasswordAttempt,
    SignInLink,
    Tenant,
    User,
)
from memoryapp.models.agents import Agent, Role, StoredReply
from memoryapp.models.calls import Finding, ModelCall, Part, Slice
from memoryapp.models.changes import Batch, Change, SettingChange
from memoryapp.models.conversations import Compaction, Conversation, Record, RecordingGap, SessionLog, Way
from memoryapp.models.gateways import Gateway, Trail
from memoryapp.models.hooks import AnnouncedCall, HookSession
from memoryapp.models.learning import HistoryReading, LearningRun, Repeat, RepeatProgress, Saying
from memoryapp.models.ledgers import Ledger
from memoryapp.models.memories import Category, Memory, Project, Saves
from memoryapp.models.notes import (
    Kind,
    Note,
    NoteQuerySet,
    NoteState,
    NoteVersion,
    OnMatch,
    Origin,
    Send,
    Source,
    Why,
)
from memoryapp.models.operations import Operation, RetentionClock
from memoryapp.models.proposals import Proposal, Quote
from memoryapp.models.providers import Api, Download, ModelConnection
from memoryapp.models.receipts import Receipt
from memoryapp.models.review import ReviewItem, ReviewProgress, ReviewReading
from memoryapp.models.stops import Stop
from memoryapp.models.transfers import (
    FinishedImport,
    ImportPreview,
    ImportRow,
    NoteFile,
    NotesFolder,
    RemovedFile,
    UnreadableFile,
)
from memoryapp.models.turns import InstructionChoice, ToolRun, Turn
from memoryapp.models.usage import DailyUsage, ModelTerms, StoredOutline, Tally
from memoryapp.models.vectors import NoteVector

__all__ = [
    "Agent",
    "AnnouncedCall",
    "Api",
    "Batch",
    "Category",
    "Change",
    "Compaction",
    "Conversation",
    "DailyUsage",
    "Download",
    "Finding",
    "FinishedImport",
    "Gateway",
    "HistoryReading",
    "HookSession",
    "Identity",
    "ImportPreview",
    "ImportRow",
    "InstructionChoice",
    "Invitation",
    "Kind",
    "LearningRun",
    "Ledger",
    "Membership",
    "Memory",
    "ModelCall",
    "ModelConnection",
    "ModelTerms",
    "Note",
    "NoteFile",
    "NoteQuerySet",
    "NoteState",
    "NoteVector",
    "NoteVersion",
    "NotesFolder",
    "OnMatch",
    "Operation",
    "Origin",
    "Part",
    "PasswordAttempt",
    "Project",
    "Proposal",
    "Quote",
    "Receipt",
    "Record",
    "RecordingGap",
    "RemovedFile",
    "Repeat",
    "RepeatProgress",
    "RetentionClock",
    "ReviewItem",
    "ReviewProgress",
    "ReviewReading",
    "Role",
    "Saves",
    "Saying",
    "Send",
    "SessionLog",
    "SettingChange",
    "SignInLink",
    "Slice",
    "Source",
    "Stop",
    "StoredOutline",
    "StoredReply",
    "Tally",
    "Tenant",
    "ToolRun",
    "Trail",
    "Turn",
    "UnreadableFile",
    "User",
    "Way",
    "Why",
]
