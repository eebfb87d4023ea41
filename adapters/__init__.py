"""The outside world, behind the Protocols of the core."""
