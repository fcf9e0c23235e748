"""From an HTTP request to a checked key, options and rows."""
