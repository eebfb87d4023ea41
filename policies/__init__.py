"""Pure functions from intent to intent. No I/O, and no clock."""
