"""The rules, as compiled kernels on plain arrays. Kernels check nothing: callers do."""
