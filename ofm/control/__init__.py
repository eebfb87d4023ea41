"""The loop that moves light, and all that follows a move."""
