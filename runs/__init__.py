"""Many calls: the loop, its store, and what guards it."""
