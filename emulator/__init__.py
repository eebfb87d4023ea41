"""Polatis-style switches, the fibers between them, and the faults that befall both."""
