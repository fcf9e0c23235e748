"""What a model says of itself, in the form in which the service reports it."""
