"""After the faults: lets the portal catch up, then compares it with what the senders and targets saw."""

from collections import Counter
from collections.abc import Iterator

from drills.report import Check
from drills.scene import RECOVERY_SECONDS, Scene, comes_true
from drills.senders import SERVICES

OUTSTANDING = """
    SELECT 'operations ' || state, count(*) FROM replay_operation
    WHERE state NOT IN ('delivered', 'in_doubt') GROUP BY state
    UNION ALL SELECT 'attempts sending', count(*) FROM replay_attempt
    WHERE outcome = 'sending' GROUP BY outcome
    UNION ALL SELECT 'jobs ' || state, count(*) FROM replay_job
    WHERE state IN ('running', 'paused') GROUP BY state
    UNION ALL SELECT 'unread by ' || feed, count(*) FROM log_feed GROUP BY feed
"""
# Each pair is a counter and the rows that it counts.
COUNTERS = {
    "groups": ("SELECT id, logs FROM log_group", "SELECT group_id, count(*) FROM fact_error_logs GROUP BY 1"),
    "series": (
        "SELECT id, logs FROM log_series",
        "SELECT series_id, count(*) FROM fact_error_logs GROUP BY 1",
    ),
    "roll-ups": (
        "SELECT span_seconds, series_id, sum(logs) FROM log_rollup GROUP BY 1, 2",
        "SELECT span, series_id, count(*) FROM fact_error_logs, "
        "unnest('{60,3600,86400}'::int[]) span GROUP BY 1, 2",
    ),
    "recoveries": (
        "SELECT state, sum(logs) FROM log_recovery_rollup WHERE span_seconds = 60 AND logs <> 0 GROUP BY 1",
        "SELECT state, count(*) FROM fact_error_logs LEFT JOIN log_recovery ON log_id = id GROUP BY 1",
    ),
    "jobs": (
        "SELECT id, key, value::int FROM replay_job, jsonb_each_text(counts) "
        "WHERE value <> '0' AND state = 'finished'",
        "SELECT job_id, item.state, count(*) FROM replay_item item JOIN replay_job job ON job.id = job_id "
        "WHERE job.state = 'finished' GROUP BY 1, 2",
    ),
}
FATES = """
    SELECT log.event_id, operation.service_name, operation.state
    FROM replay_operation operation JOIN fact_error_logs log ON log.id = operation.log_id
"""


def verify(scene: Scene) -> Iterator[Check]:
    scene.senders.finish(RECOVERY_SECONDS)
    settled = comes_true(lambda: not scene.rows(OUTSTANDING))
    scene.operator.stop()
    left = dict(scene.rows(OUTSTANDING))
    yield Check("Nothing is stuck", settled, str(left or "nothing is pending, sending, paused or unread"))
    yield _answers(scene)
    yield _stored_once(scene)
    differing = [
        name for name, pair in COUNTERS.items() if set(scene.rows(pair[0])) != set(scene.rows(pair[1]))
    ]
    yield Check("Counters equal rows", not differing, ", ".join(differing or COUNTERS))
    yield from _deliveries(scene)


def _answers(scene: Scene) -> Check:
    wrong = [*scene.senders.unpromised, *scene.operator.crashes]
    answers = scene.senders.answers
    observed = (
        f"{answers[200]} acknowledged, {answers[503]} refused, {answers[0]} unanswered {wrong[:3] or ''}"
    )
    return Check("An outage is a 503 with Retry-After", not wrong, observed.strip())


def _stored_once(scene: Scene) -> Check:
    stored = dict(scene.rows("SELECT event_id, count(*) FROM fact_error_logs GROUP BY 1"))
    lost = scene.senders.acknowledged - stored.keys()
    doubled = [order for order, copies in stored.items() if copies > 1]
    observed = f"{len(scene.senders.acknowledged)} logs, {len(lost)} lost, {len(doubled)} stored twice"
    return Check("Every acknowledged log is stored once", not (lost or doubled), observed)


def _deliveries(scene: Scene) -> Iterator[Check]:
    bodies = [effect.json() for target in scene.targets.values() for effect in target.applied]
    applied = Counter(body["order"] for body in bodies)
    twice = [order for order, times in applied.items() if times > 1]
    repeats = sum(len(target.requests) for target in scene.targets.values()) - len(bodies)
    observed = f"{len(applied)} applied, {len(twice)} twice, {repeats} repeats under the same key"
    yield Check("Nothing is applied twice", not twice, observed)

    masked = [body for body in bodies if body["password"] != f"secret-of-{body['order']}"]
    yield Check("The original is replayed", not masked, f"{len(masked)} bodies differ")

    fates = {order: (service, state) for order, service, state in scene.rows(FATES)}
    delivered = {order for order, (_, state) in fates.items() if state == "delivered"}
    # Only a target that does not deduplicate may leave doubt.
    in_doubt = {order for order, fate in fates.items() if fate == (SERVICES[1], "in_doubt")}
    wrong = (scene.senders.acknowledged - delivered - in_doubt) | (delivered - applied.keys())
    observed = (
        f"{len(delivered)} delivered, {len(in_doubt)} in doubt, {len(wrong)} unaccounted for; "
        f"{scene.operator.resumed_trials} trials resumed"
    )
    yield Check("Errata's records match the ledgers", not wrong, observed)
