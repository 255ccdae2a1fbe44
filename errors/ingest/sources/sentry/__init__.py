"""Takes the envelopes that Sentry SDKs send."""
