"""Takes logs and traces from OpenTelemetry's exporters, over OTLP/HTTP."""
