"""Reads Kafka dead letters into logs."""
