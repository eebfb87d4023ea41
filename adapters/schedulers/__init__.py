"""Draining and releasing hosts, and listing their jobs."""
