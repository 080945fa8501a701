"""Reading and writing users' files and text."""
