"""Speed and memory. Run them with `make bench`, on a quiet machine."""
