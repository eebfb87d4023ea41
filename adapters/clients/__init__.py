"""Transports that several adapters share."""
