import schemathesis

schemathesis.serializer.alias("application/x-sentry-envelope", "text/plain")
