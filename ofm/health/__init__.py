"""The one answer to how each part is doing, from what is seen."""
