"""Every setting, read from the environment. docs/reference/settings.md describes them for operators."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from portal import env
from portal.datadir import DataDir

MB = 1024 * 1024
PACKAGE = Path(__file__).parent
DATA = DataDir.configured()

# Secrets

SECRET_KEY = env.text("ERRATA_SECRET_KEY") or DATA.secret("secret_key")
# The first key seals new data; the others only open old data.
ENCRYPTION_KEYS = env.items("ERRATA_ENCRYPTION_KEYS") or DATA.secret("encryption_keys").split()
SECRETS_FOUND = bool(SECRET_KEY and ENCRYPTION_KEYS)

# Limits

MAX_REQUEST_BYTES = env.integer("ERRATA_MAX_REQUEST_MB", 32, most=512) * MB
MAX_PAYLOAD_BYTES = env.integer("ERRATA_MAX_PAYLOAD_MB", 10, most=256) * MB
MAX_UPLOAD_BYTES = env.integer("ERRATA_MAX_UPLOAD_MB", 256) * MB
MAX_NESTING = env.integer("ERRATA_MAX_NESTING", 200, least=4, most=500)
MAX_RECORDS = env.integer("ERRATA_MAX_RECORDS", 200_000)
INGEST_QUEUE_BYTES = env.integer("ERRATA_INGEST_QUEUE_MB", 128) * MB
BODY_TIMEOUT_SECONDS = env.integer("ERRATA_BODY_TIMEOUT_SECONDS", 30)
MOBILE_LOGS_PER_MINUTE = env.integer("ERRATA_MOBILE_LOGS_PER_MINUTE", 6000)
RETENTION_DAYS = env.integer("ERRATA_RETENTION_DAYS", 90, most=3650)
SEARCH_BUDGET_MS = env.integer("ERRATA_SEARCH_BUDGET_MS", 2000)
METRICS_MAX_SERIES = env.integer("ERRATA_METRICS_MAX_SERIES", 1000)

# Processes

WEB_PROCESSES = env.integer("ERRATA_WEB_PROCESSES", min(os.cpu_count() or 1, 4), most=256)
WEB_THREADS = env.integer("ERRATA_WEB_THREADS", 8, most=256)
WORKER_PROCESSES = env.integer("ERRATA_WORKER_PROCESSES", 4, least=3, most=256)

# Address

PUBLIC_URL = env.url("ERRATA_PUBLIC_URL", "https", "http", default="http://127.0.0.1:8000").rstrip("/")
TRUSTED_PROXIES = (
    env.integer("ERRATA_TRUSTED_PROXIES", 0, least=0, most=10) if env.text("ERRATA_TRUSTED_PROXIES") else None
)
_public = urlsplit(PUBLIC_URL)
_tls = _public.scheme == "https"
# Applications bring host names of their own, and links that leave the portal use PUBLIC_URL.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _tls
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _tls else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _tls else None
SECURE_SSL_REDIRECT = _tls
SECURE_SSL_HOST = _public.netloc
# Probes and senders inside the cluster speak plain HTTP.
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)/?$", r"^api/"]
# HSTS for subdomains, and preloading, are for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SESSION_COOKIE_NAME = "errata_session"
CSRF_COOKIE_NAME = "errata_csrf"

# PostgreSQL and Redis

# Each process has a fixed number of threads, so lasting connections do a pool's job, and they come
# back the moment PostgreSQL does.
_database: dict[str, Any] = dict(
    dj_database_url.parse(
        DATA.database_url(),
        engine="django_prometheus.db.backends.postgresql",
        conn_max_age=3600,
        conn_health_checks=True,
        disable_server_side_cursors=True,
    )
)
_database["OPTIONS"] = {"connect_timeout": 5, "tcp_user_timeout": 30_000, **_database.get("OPTIONS", {})}
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = DATA.redis_url()

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://")
# Unless it is told, Kombu accepts any certificate.
CELERY_BROKER_USE_SSL = REDIS_URL.startswith("rediss://") and {"ssl_cert_reqs": "required"}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "visibility_timeout": 7200,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "max_retries": 0,
}
# A message is only a wake-up: when one is lost, the scheduler finds the work in PostgreSQL.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "upkeep"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_SOFT_TIME_LIMIT = 600
CELERY_TASK_TIME_LIMIT = 660
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_DISABLE_PREFETCH = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_DB_REUSE_MAX = 10_000

# The heartbeat, forwarding, email and single sign-on

HEARTBEAT_URL = env.url("ERRATA_HEARTBEAT_URL", "https", "http")

LOKI_URL = env.url("ERRATA_LOKI_URL", "http", "https")
LOKI_TENANT = env.text("ERRATA_LOKI_TENANT")

OPENSEARCH_URL = env.url("ERRATA_OPENSEARCH_URL", "https", "http")
OPENSEARCH_API_KEY = env.text("ERRATA_OPENSEARCH_API_KEY")
OPENSEARCH_CA_FILE = env.text("ERRATA_OPENSEARCH_CA_FILE")
OPENSEARCH_INDEX = env.text("ERRATA_OPENSEARCH_INDEX", "errata-logs")
if OPENSEARCH_API_KEY and "@" in urlsplit(OPENSEARCH_URL).netloc:
    raise env.StartupError("Give ERRATA_OPENSEARCH_API_KEY or a password in ERRATA_OPENSEARCH_URL, not both.")
if OPENSEARCH_CA_FILE and not Path(OPENSEARCH_CA_FILE).is_file():
    raise env.StartupError(f"ERRATA_OPENSEARCH_CA_FILE names no file: {OPENSEARCH_CA_FILE!r}.")
if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", OPENSEARCH_INDEX):
    raise env.StartupError("ERRATA_OPENSEARCH_INDEX takes lower-case letters, digits, and then . _ or -.")

_smtp = urlsplit(env.url("ERRATA_SMTP_URL", "smtp+tls", "smtps", "smtp"))
EMAIL_HOST = _smtp.hostname or ""
EMAIL_PORT = _smtp.port or {"smtps": 465, "smtp+tls": 587}.get(_smtp.scheme, 25)
EMAIL_HOST_USER = unquote(_smtp.username or "")
EMAIL_HOST_PASSWORD = unquote(_smtp.password or "")
EMAIL_USE_TLS = _smtp.scheme == "smtp+tls"
EMAIL_USE_SSL = _smtp.scheme == "smtps"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("ERRATA_EMAIL_FROM", f"errata@{_public.hostname}")

OIDC_ISSUER = env.url("ERRATA_OIDC_ISSUER", "https", "http")
OIDC_CLIENT_ID = env.text("ERRATA_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("ERRATA_OIDC_CLIENT_SECRET")
if OIDC_ISSUER and not (OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
    raise env.StartupError("ERRATA_OIDC_ISSUER needs ERRATA_OIDC_CLIENT_ID and ERRATA_OIDC_CLIENT_SECRET.")

# Django

INSTALLED_APPS = [
    "portal",
    "portal.dashboard",
    "unfold.apps.BasicAppConfig",
    "portal.apps.PortalAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.postgres",
    "django_prometheus",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "errors.base.web",
    "errors.base.vault",
    "errors.base.scheduling",
    "errors.base.access",
    "errors.base.accounts",
    "errors.registry",
    "errors.logs",
    "errors.logs.setaside",
    "errors.ingest",
    "errors.search",
    "errors.console.logs",
    "errors.console.groups",
    "errors.mobile",
    "errors.console.timeline",
    "errors.ingest.sources",
    "errors.reporting.metrics",
    "errors.reporting.prometheus",
    "errors.reporting.loki",
    "errors.reporting.opensearch",
    "errors.reporting.alerts",
    "errors.privacy",
    "replay",
    "replay.deadletters",
    "replay.successes",
    *env.items("ERRATA_EXTRA_APPS"),
]

MIDDLEWARE = [
    "django_prometheus.middleware.PrometheusBeforeMiddleware",
    "errors.base.web.middleware.correlation",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "errors.base.web.middleware.browser_policy",
    "errors.base.web.middleware.routing",
    "errors.base.web.duplicates.DuplicatePosts",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "errors.base.web.middleware.time_zone",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "errors.base.web.middleware.Problems",
    "django_prometheus.middleware.PrometheusAfterMiddleware",
]

ROOT_URLCONF = "portal.urls"
CSRF_FAILURE_VIEW = "errors.base.web.responses.csrf_failure"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the checkout's top-level folder inside this package.
        "DIRS": [PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ru", "Русский")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "portal.jsonlog.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {
        "handlers": ["stderr"],
        "level": env.choice("ERRATA_LOG_LEVEL", "warning", "info", "debug", "error").upper(),
    },
    "loggers": {"django": {"level": "WARNING"}, "django.request": {"level": "ERROR"}},
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["errors.base.web.parsers.JsonParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "errors.base.web.parsers.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "errors.base.web.schema.Schema",
    "EXCEPTION_HANDLER": "errors.base.web.responses.api_exception_response",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Errata API",
    "DESCRIPTION": "Send `Authorization: Bearer KEY`. The key decides the application.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/web/icon.svg",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "APPEND_COMPONENTS": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
}

UNFOLD = {
    "SITE_TITLE": "Errata",
    "SITE_HEADER": "Errata",
    "SITE_URL": None,
    "SITE_ICON": "/static/web/icon.svg",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/web/icon.svg"}],
    "SITE_SUBHEADER": "portal.navigation.application_name",
    "SITE_DROPDOWN": "portal.navigation.applications",
    "SIDEBAR": {"navigation": "portal.navigation.sidebar"},
    "SHOW_HISTORY": False,
    "SHOW_LANGUAGES": True,
    "STYLES": ["/static/web/errata.css"],
    "SCRIPTS": ["/static/web/errata.js", "/static/web/forms.js"],
    "LOGIN": {"form": "errors.base.accounts.login.LoginForm"},
    "COLORS": {
        "primary": {
            "50": "oklch(96.2% .018 272.3)",
            "100": "oklch(93% .034 272.8)",
            "200": "oklch(87% .065 274)",
            "300": "oklch(78.5% .115 274.7)",
            "400": "oklch(72% .15 276)",
            "500": "oklch(66% .18 277)",
            "600": "oklch(51.1% .23 277)",
            "700": "oklch(45.7% .22 277)",
            "800": "oklch(39.8% .19 277)",
            "900": "oklch(35.9% .14 278.7)",
            "950": "oklch(25.7% .09 281.3)",
        }
    },
}
