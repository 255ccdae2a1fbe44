from replay.models.books import BooksAudit, OutcomeTotal, Seat
from replay.models.jobs import Attempt, AttemptOutcome, Item, ItemState, Job, JobState, Pause
from replay.models.operations import KeptRequest, Operation, State
from replay.models.questions import Question
from replay.models.targets import Kind, Target

__all__ = [
    "Attempt",
    "AttemptOutcome",
    "BooksAudit",
    "Item",
    "ItemState",
    "Job",
    "JobState",
    "KeptRequest",
    "Kind",
    "Operation",
    "OutcomeTotal",
    "Pause",
    "Question",
    "Seat",
    "State",
    "Target",
]
