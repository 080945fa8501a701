"""Deal files: `read` tells their formats apart, and `write` makes them."""
