"""From a result or an error to an HTTP response."""
