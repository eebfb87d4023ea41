"""SVG and HTML output."""
