"""One folder for each task. `engine.task` has their interface, and the line that lists them."""
