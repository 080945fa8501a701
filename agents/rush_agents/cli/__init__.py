"""The `rush` command. Its modules import heavy libraries only inside functions, for a quick help."""
