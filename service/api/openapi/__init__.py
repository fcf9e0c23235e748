"""The OpenAPI file, from what FastAPI makes of the routes."""
