"""From the label's column to what a model predicts."""
