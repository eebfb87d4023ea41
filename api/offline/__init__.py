"""What works without a running controller."""
