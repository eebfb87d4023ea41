"""Finding slow paths from measurements between hosts."""
