"""Who may use each page and endpoint. `*` stands for an argument."""

PEOPLE = ("viewer", "engineer", "operator", "editor", "admin")
KEYS = (*PEOPLE, "ingest", "mobile", "metrics")
WHO = {
    "anyone": {*KEYS, "nobody"},
    "viewer": set(PEOPLE),
    "engineer": {"engineer", "operator", "admin"},
    "operator": {"operator", "admin"},
    "editor": {"editor", "admin"},
    "admin": {"admin"},
    "superuser": set(),
    "service": {"ingest", "admin"},
    "phone": {"mobile", "admin"},
    "sender": {"ingest", "mobile", "admin"},
    "mapper": {"ingest", *PEOPLE},
    "scraper": {"metrics", "admin"},
}
# Who may read / who may change. One word stands for both. The views' own declarations play no part here.
ROOT = {
    "anyone": "/ healthz readyz",
    "scraper": "metrics",
    "sender": "api/*/envelope api/*/store",
    "service": "v1/logs v1/traces",
}
API = {
    "anyone": "schema docs auth/error-directory",
    "mapper": "error-mappings",
    "service": "operation-counts successes task-results",
    "phone": "client-logs",
    "engineer/service": "error-logs",
    "viewer/editor": """auth/error-directory/draft error-codes error-codes/* error-codes/*/register
        error-codes/*/revert registry/settings registry/inbox registry/import registry/export releases
        releases/next releases/* releases/*/diff/* releases/*/rollback registry/history
        registry/history/*/restore registry/inbox/dismiss registry/inbox/undismiss""",
    "viewer/admin": "dashboard alerts metrics metrics/* metrics/*/report metrics/*/export",
    "viewer": "incident-report",
    "engineer": """error-logs/export error-logs/facets error-logs/histogram error-logs/* saved-views
        saved-views/* groups groups/* groups/*/history groups/*/notes mobile-logs mobile-logs/facets
        mobile-logs/* traces traces/* quarantine set-aside-logs groups/merge groups/*/unmerge ignore-rules
        ignore-rules/*""",
    "engineer/operator": """replay-jobs replay-jobs/* replay-jobs/*/start replay-jobs/*/pause
        replay-jobs/*/resume replay-jobs/*/cancel replay-jobs/*/operations replay-jobs/*/report operations
        operations/* operations/*/edit operations/dismiss operations/undismiss operations/applied
        operations/not-applied operations/send-again replay-jobs/*/approve operations/*/approve
        replay-jobs/*/evidence replay-jobs/*/entry-point replay-jobs/*/ignore-reports operations/send-anyway
        operations/ask quarantine/resubmit set-aside-logs/retry""",
    "admin": """keys keys/*/revoke people application audit-log error-logs/*/reveal quarantine/discard
        quarantine/*/reveal quarantine/*/correct sources imports imports/* imports/*/stop sql-inbox
        sources/ignored
        dead-letter-sources dead-letter-sources/* alert-channels alert-channels/* alert-channels/*/test
        alert-deliveries alert-deliveries/*/retry alert-settings alert-thresholds alert-thresholds/*
        data-care erasures erasures/* erasures/preview operations/*/split replay-targets replay-targets/*
        replay-targets/*/check replay-targets/*/rotate-secret replay-targets/*/retire-secret
        replay-targets/*/resume-automatic replay-jobs/*/split set-aside-logs/discard
        config/export config/diff config/apply first-run""",
}
PAGES = {
    "anyone": "login/ logout/ language/ sso/ sso/callback/",
    "viewer": """/ * search/ jsi18n/ secret/ r/*/*/ password_change/ password_change/done/ codes/ codes/-/map/
        codes/-/inbox/ codes/-/export/ releases/ releases/compare/ releases/*/ metrics/ metrics/*/
        metrics/*/export/ alerts/ codes/-/history/ incident/ incident/markdown/ incident/alert/*/""",
    "viewer/editor": "codes/*/",
    "editor": """codes/-/settings/ codes/-/import/ codes/-/import/confirm/ codes/-/add/ codes/-/register/
        codes/-/remove/ codes/-/revert/ releases/publish/ releases/*/restore/ codes/-/history/*/restore/
        codes/-/inbox/dismiss/ codes/-/inbox/undismiss/""",
    "engineer": """logs/ logs/export/ logs/views/add/ logs/views/*/delete/ logs/*/ logs/*/payload/ groups/
        groups/change/ groups/*/ groups/*/notes/ mobile-logs/ mobile-logs/*/ timeline/ quarantine/
        replay/jobs/ replay/jobs/*/ replay/jobs/*/operations/ replay/jobs/*/report/ replay/operations/
        replay/operations/*/ replay/in-doubt/ quarantine/set-aside/ groups/*/unmerge/
        groups/ignore-rules/ groups/ignore-rules/add/ groups/ignore-rules/*/ groups/ignore-rules/*/delete/""",
    "operator": """quarantine/resubmit/ replay/jobs/preview/ replay/jobs/*/act/ replay/jobs/*/fix/
        replay/operations/decide/ replay/operations/*/edit/ replay/operations/*/unedit/
        replay/operations/*/approve/ replay/jobs/*/entry-point/ replay/jobs/*/ignore-reports/
        replay/operations/*/send-anyway/ replay/in-doubt/ask/ quarantine/set-aside/retry/""",
    "admin": """keys/ keys/add/ keys/*/revoke/ people/ people/add/ people/*/roles/ application/ audit/
        people/*/remove/ people/*/deactivate/ people/*/reactivate/
        logs/*/reveal/ quarantine/discard/ quarantine/*/ quarantine/*/correct/ data-care/ sources/
        sources/imports/ sources/imports/*/stop/ sources/sql-inbox/ sources/sql-inbox/close/ sources/kafka/
        sources/kafka/add/ sources/kafka/*/ sources/kafka/*/delete/ metrics/add/new/ metrics/*/edit/
        metrics/*/delete/ alerts/channels/ alerts/channels/add/ alerts/channels/*/ alerts/channels/*/delete/
        alerts/channels/*/test/ alerts/rules/ alerts/rules/add/ alerts/rules/*/delete/ alerts/messages/
        alerts/messages/*/retry/ replay/operations/*/split/ replay/targets/ replay/targets/add/
        replay/targets/*/ replay/targets/*/check/ replay/targets/*/rotate-secret/
        replay/targets/*/retire-secret/ replay/targets/*/resume-automatic/ replay/targets/*/delete/
        application/add/ replay/jobs/*/split/
        first-log/ first-run/ quarantine/set-aside/discard/""",
    "admin/superuser": "people/*/password/",
    # Django's own, and there is no model for it to complete.
    "superuser/viewer": "autocomplete/",
}
TABLE = {
    (prefix + route.removeprefix("/") or "/"): (WHO[who.split("/")[0]], WHO[who.split("/")[-1]])
    for prefix, table in (("", ROOT), ("api/v1/", API), ("admin/", PAGES))
    for who, routes in table.items()
    for route in routes.split()
}
