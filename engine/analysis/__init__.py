"""What can be said about a model: margins, scores and bounds."""
