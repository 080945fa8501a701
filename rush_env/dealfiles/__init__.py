"""Deal files: a module for each format, and `read` and `write` over them."""
