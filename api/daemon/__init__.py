"""`ofm serve`."""
