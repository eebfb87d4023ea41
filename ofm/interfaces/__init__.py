"""Every Protocol that an adapter implements."""
