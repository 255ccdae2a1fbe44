"""Whether a thread that wakes may interrupt the running one.

The threads in front of Django wake each other several times a request. On a busy machine the woken one
takes the core, finds the interpreter locked by the thread that it displaced, and sleeps again. Preventing
that stores a fifth more single logs on two cores.
"""

import os
import sys
from contextlib import suppress


def set_preemptive(preemptive: bool) -> None:
    """For this thread and those that it starts. Its share of the processor stays the same."""
    if sys.platform == "linux":
        # A sandbox may forbid it, and it only gains speed.
        with suppress(OSError):
            if os.sched_getscheduler(0) in (os.SCHED_OTHER, os.SCHED_BATCH):
                os.sched_setscheduler(0, os.SCHED_OTHER if preemptive else os.SCHED_BATCH, os.sched_param(0))
