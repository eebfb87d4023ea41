"""From a new intent to stages of cross-connects. Pure."""
