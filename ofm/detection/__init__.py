"""Notices faults, and decides whether it is wise to act on them."""
