"""Reads Kafka dead-letter topics into logs. Only `reader` and `consumer` need the `kafka` extra."""
