"""What each package plugs into the packages below it. Runs once, when Django has loaded its apps."""

from errors.base.scheduling.scheduler import WATCHES
from errors.console.groups import retention as group_retention
from errors.console.groups.actions import RESOLUTION_LISTENERS
from errors.console.groups.models import TRIAGE_FEED
from errors.console.logs.api import REPLAY_MEMBERS
from errors.console.logs.log_page import LOG_PANELS
from errors.console.timeline.events import MORE_EVENTS
from errors.ingest import retention as ingest_retention
from errors.ingest.erased import CORRELATION_ERASERS
from errors.ingest.intake import KINDS
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.sources import cards
from errors.ingest.sources import retention as source_retention
from errors.ingest.sources.files.reading import FILE_RECORD, FILE_ROW
from errors.ingest.sources.inbox.draining import INBOX_ROW
from errors.ingest.sources.otlp.logs import OTLP_LINE
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.logs import retention as log_retention
from errors.logs.feeds import FEEDS
from errors.mobile import retention as mobile_retention
from errors.mobile.erasure import erase_by_correlation
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.sentry import PUBLIC_EVENT
from errors.mobile.writing import MOBILE_FEED
from errors.privacy.erasers import HIGHER_ERASERS
from errors.privacy.expiry import EXPIRERS, HOLDERS, expire_erased_ids
from errors.reporting.alerts.events import PRIVATE_MEMBERS
from errors.reporting.alerts.kinds import CONDITIONS
from errors.reporting.alerts.outbox import expire_deliveries
from errors.reporting.alerts.raising import expire_alerts
from errors.reporting.alerts.resolutions import announce_resolved
from errors.reporting.alerts.tasks import watch_workers
from errors.reporting.loki.forwarding import LOKI
from errors.reporting.metrics.attempts import expire_attempts
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.opensearch.forwarding import OPENSEARCH
from errors.reporting.opensearch.owners import REPLAYED_USERS
from errors.reporting.prometheus import collectors
from errors.reporting.prometheus.families import COLLECTORS
from errors.search import indexing
from replay import collectors as replay_collectors
from replay import conditions as replay_conditions
from replay import erasure as replay_erasure
from replay import panels, timeline
from replay import retention as replay_retention
from replay.deadletters import roads as dead_letter_roads
from replay.deadletters.kinds import DEAD_LETTER
from replay.delivery.task_results import TASK_RESULT
from replay.operations import folding
from replay.successes.kinds import SUCCESS
from replay.transactions.events import user_members

KINDS.add(SERVER_LOG, MOBILE_LOG, OPERATION_COUNT, SUCCESS, DEAD_LETTER, TASK_RESULT)
KINDS.add(FILE_RECORD, FILE_ROW, INBOX_ROW, SERVER_EVENT, PUBLIC_EVENT, OTLP_LINE)
cards.SOURCE_CARDS.add(*cards.CARDS, *dead_letter_roads.ROADS)

FEEDS.add(indexing.SEARCH_FEED, TRIAGE_FEED, MOBILE_FEED, folding.FEED)
FEEDS.add(*(forwarder.feed for forwarder in (LOKI, OPENSEARCH) if forwarder.is_on))

LOG_PANELS.add(panels.log_panel)
REPLAY_MEMBERS.add(panels.log_replay)
MORE_EVENTS.add(timeline.events)

COLLECTORS.add(collectors.error_events, collectors.business, collectors.portal, replay_collectors.replay)
CONDITIONS.add(*replay_conditions.CONDITIONS)
PRIVATE_MEMBERS.add(user_members)
RESOLUTION_LISTENERS.add(announce_resolved)
WATCHES.add(watch_workers)

HOLDERS.add(log_retention.hold_set_aside, replay_retention.hold)
EXPIRERS.add(
    log_retention.expire,
    log_retention.expire_set_aside,
    ingest_retention.expire,
    indexing.expire,
    group_retention.expire,
    mobile_retention.expire,
    source_retention.expire,
    expire_attempts,
    expire_alerts,
    expire_deliveries,
    expire_erased_ids,
    replay_retention.expire,
)
HIGHER_ERASERS.add(*replay_erasure.ERASERS)
REPLAYED_USERS.add(replay_erasure.replayed_users)
CORRELATION_ERASERS.add(erase_by_correlation)
