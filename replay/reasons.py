"""Why an operation was skipped, failed or left to a person. Rows store the keys."""

import re

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from errors.logs.models import NoReplay, WorkState
from replay.models.operations import Withheld

REASONS = {
    **dict(NoReplay.choices),
    **dict(WorkState.choices),
    **dict(Withheld.choices),
    "recovered": _("The work is done: the user's own retry, or the request that made this one, succeeded."),
    "no_environment": _("No target of its service takes its environment."),
    "several_hosts": _("Its logs name several hosts, which its target tells apart. Split it first."),
    "anonymous": _("It has no user, so it must not go with the target's credentials."),
    "client_error": _("It is a client error. To send it, choose it by its code, its group or its id."),
    "stray": _("A replay caused this log, and its operation is no longer known."),
    "expired": _("Its log has expired."),
    "no_target": _("Its service has no target."),
    "delivered": _("It was already delivered."),
    "dismissed": _("It was dismissed."),
    "in_doubt": _("It is in doubt: a person must settle it first."),
    "in_another_job": _("It is in another job."),
    "sent_since": _("Another job has sent it since this preview."),
    "over_limit": _("It is beyond the job's limit."),
    "cannot_patch": _("The fix cannot be applied to its payload."),
    "key_forgotten": _("The target no longer remembers its idempotency key."),
    "changed_since": _("It was edited or split after this job froze it."),
    "not_applied": _("It was in doubt, and was settled as not applied."),
    "edit_not_approved": _("Its edit waits for a second person's approval."),
    "unhealthy": _("Its target fails its health check."),
    "job_paused": _("The target's automatic job is paused."),
    # What a preview notes about a fix.
    "fix_drops_items": _("The fix drops items of a list."),
    "fix_overwrites": _("The fix overwrites a value."),
    "fix_removes": _("The fix removes a field."),
    "keeps_edit": _("It was edited by hand after the fix was written, so it goes as edited."),
    # The transport's refusals.
    "bad_header": _("A logged header, such as the content type, cannot be sent as it is."),
    "backslash": _("The logged path has a backslash."),
    "control_character": _("The logged endpoint has a control character."),
    "dot_segment": _("The logged path has a '.' or '..' segment."),
    "fragment": _("The logged endpoint has a '#'."),
    "method_not_allowed": _("The target does not allow this method."),
    "nested_encoding": _("The logged path is percent-encoded too many times over."),
    "not_a_path": _("The logged endpoint is not a path."),
    "path_not_allowed": _("The target does not allow this path."),
    "too_long": _("The logged endpoint is too long."),
    "topic_not_allowed": _("The target does not allow this topic."),
    "bad_task": _("It is not a Celery message with an id and a body of [args, kwargs, callbacks]."),
    "callback_not_allowed": _("It would start another task that the target does not allow."),
    "no_queue": _("The log does not name the task's queue."),
    "not_json": _("Only JSON messages are replayed. Errata never reads or sends a pickle."),
    "task_not_allowed": _("The target does not allow this task."),
    "masked_header": _("A header that must go with it was logged as a mask."),
    "no_host": _("The target serves several hosts, and the log does not name one."),
    "other_tenant": _("The target's fixed headers name another tenant than the log does."),
    "tenant_not_sent": _("Its tenant is in a proxy's header, and those are never sent."),
    # Answers that say more than their status.
    "reported_failure": _("The target answered 2xx, but reported a failure."),
    "unread_answer": _("The target answered 2xx, but its answer could not be read to the end."),
    "no_verdicts": _("The answer does not say what was applied."),
    "partly_applied": _("The service did a part of the work, and then failed."),
    "stored_answer": _(
        "The target repeats an answer that it stored under this key, so only a new key can succeed."
    ),
    # A task's broker and worker.
    "broker_denied": _("The broker refuses the user, the password or the virtual host."),
    "broker_refused": _("The broker did not take the message. It may be full or read-only."),
    "unknown_queue": _("The broker has no such queue."),
    "task_failed": _("The task failed again."),
    "task_in_doubt": _("The task was cut short, or failed after it had done a part of the work."),
    "no_result": _("No result came by the deadline. The task may still be queued or running."),
    # Failures without an answer.
    "client_certificate": _("The server wants a client certificate, or does not accept this one."),
    "lost": _("The worker stopped before it recorded a result."),
    "timeout": _("No answer came in time."),
    "connection_lost": _("The connection closed before an answer came."),
    "bad_answer": _("The answer was not HTTP."),
    "connection_refused": _("The connection was refused."),
    "connect_timeout": _("No connection was made in time."),
    "dns": _("The host name was not found."),
    "tls": _("The TLS handshake failed."),
    "unreachable": _("The host could not be reached."),
    "too_late": _("The worker was too late to send it, and sent nothing."),
    "portal_error": _("Errata failed while sending it. The worker's log has the details."),
    # Why replay is not automatic.
    "manual_policy": _("Its code's policy is manual."),
    "no_consent": _("Its target does not allow automatic replay."),
    "automatic_paused": _("Automatic replay is paused for its target."),
    "no_key": _("It lacks the client's own idempotency key, so the user may have repeated it."),
    "derived_key": _("Its idempotency key was made by a calling service, not by the user's client."),
    "kept_back": _("A person held it back or cancelled its job."),
    "not_idempotent": _("Its target does not honour Idempotency-Key."),
    "too_old": _("It is older than the target's age limit."),
    "imported": _("It comes from imported history."),
    "needs_edit": _("The target rejected it, so it waits for a person."),
    "redrive_off": _("Automatic re-drive is off for its source."),
    "parked": _("It came back too many times, and is parked."),
}


def failure_reason(kind: str, error_code: str = "") -> str:
    # "refused" is also what NoReplay calls a 401 or 403.
    return f"{'connection_refused' if kind == 'refused' else kind} {error_code}".strip()


def explain(reason: str) -> str:
    if reason.startswith("http_"):
        return gettext("The target answered %(answer)s.") % {"answer": reason.removeprefix("http_")}
    key, *error_code = reason.split(" ", 1)
    return " ".join([str(REASONS.get(key, key)), *error_code])


def explain_health(detail: str) -> str:
    """A target's `health_detail`, which is stored in English."""
    if answered := re.fullmatch(r"The health path answered (\d+)\.", detail):
        return gettext("The health path answered %(status)s.") % {"status": answered[1]}
    return gettext(detail)
