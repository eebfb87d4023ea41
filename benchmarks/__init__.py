"""`make bench`. Every figure is a ratio to a peer or a stated baseline from the same run."""
