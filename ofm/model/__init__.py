"""Values only: what is installed, wanted and recorded."""
