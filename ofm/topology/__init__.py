"""What schedulers are told."""
