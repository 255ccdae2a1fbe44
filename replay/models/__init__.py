from replay.models.jobs import Attempt, AttemptOutcome, Item, ItemState, Job, JobState, Pause, Resend
from replay.models.operations import KeptRequest, Operation, Question, State
from replay.models.revisions import Revision
from replay.models.targets import Kind, Target
from replay.models.task_results import TaskResult
from replay.models.upkeep import ConsistencyCheck, OutcomeTotal, WorkerLease

__all__ = [
    "Attempt",
    "AttemptOutcome",
    "ConsistencyCheck",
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
    "State",
    "Target",
    "TaskResult",
    "WorkerLease",
]
