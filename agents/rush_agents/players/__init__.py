"""The shipped agents, and `load`, which makes an agent of whatever names one."""
