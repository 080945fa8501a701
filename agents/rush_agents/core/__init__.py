"""What an agent is, the loop that plays it, and the processes that run it."""
