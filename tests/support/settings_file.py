"""A settings file with one of everything, some of it spelled as Errata does not store it."""

from errors.base.core.webhooks import generate_secret

EVERYTHING = """
application: {name: Магазин, path_prefix: /v2, masked_keys: [passport], masked_patterns: ['ID-\\d{6}']}
ignore_rules:
- {route: /v2/favicon.ico, note: Browsers}
- {message: ID-123456 is gone}
alert_settings: {cool_down_minutes: 5}
metrics:
- {slug: lost, name: Lost, kind: cost, codes: [702], cost_per_operation: 12.5, currency: RUB}
thresholds:
- {metric: lost, value: 100, environment: prod}
- {metric: lost, value: 500, environment: prod, window_minutes: 5}
channels:
- {name: Дежурный, medium: telegram, chat_id: -100, token: "${BOT}"}
- {name: Hook, medium: webhook, url: "${HOOK}", signing_secret: "${SIGNING}", environments: [staging]}
- {name: Mail, medium: email, recipients: [on@call.test], enabled: false}
sources:
- service_name: voice
  topics: [dlq]
  bootstrap_servers: 127.0.0.1:9
  sasl_username: u
  sasl_password: ${SASL}
targets:
- service_name: shop
  base_url: http://127.0.0.1:9/
  signing_secret: ${SIGNING}
  auth: {headers: {X-Key: "${HEADER}"}, jwt: {key: "${JWT}", claims: {aud: shop}}}
- {service_name: shop, base_url: "http://127.0.0.1:9/qa", environments: [staging]}
- {service_name: shop, kind: celery, broker_url: "${BROKER}", allowed_tasks: ["shop.*"]}
- {service_name: voice, kind: kafka, allowed_topics: [voice]}
"""
VARIABLES = {
    "BOT": "123456:planted-secret-of-the-bot",
    "HOOK": "http://127.0.0.1:9/planted-hook",
    "SIGNING": generate_secret(),
    "SASL": "planted-sasl",
    "HEADER": "planted-header",
    "JWT": "planted-jwt-key-" * 3,
    "BROKER": "redis://:planted-broker@127.0.0.1:9/0",
}
