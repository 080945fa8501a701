"""The `rush` command. Heavy libraries are imported inside functions, for a quick help."""
