"""Sends saved requests again: targets, operations, jobs and delivery."""
