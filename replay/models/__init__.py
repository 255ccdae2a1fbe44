from replay.models.books import BooksAudit, OutcomeTotal, Seat
from replay.models.jobs import Attempt, AttemptOutcome, Item, ItemState, Job, JobState, Pause, Resend
from replay.models.operations import KeptRequest, Operation, State
from replay.models.questions import Question
from replay.models.revisions import Revision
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
    "Resend",
    "Revision",
    "Seat",
    "State",
    "Target",
]
