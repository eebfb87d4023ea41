"""The real controller on the emulator."""
