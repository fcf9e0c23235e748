"""What the endpoints do. Nothing here knows of HTTP."""
