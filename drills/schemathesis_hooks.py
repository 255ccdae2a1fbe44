import schemathesis

schemathesis.serializer.alias("application/x-sentry-envelope", "text/plain")
schemathesis.serializer.alias("application/x-protobuf", "application/octet-stream")
