"""Read-only answers for commands. Pure."""
