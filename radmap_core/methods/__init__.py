"""The mapping methods, on arrays in metres. `base` gives their one shape."""
