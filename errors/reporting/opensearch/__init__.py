"""Forwards masked logs to OpenSearch or Elasticsearch, when it is configured, and erases them there."""
