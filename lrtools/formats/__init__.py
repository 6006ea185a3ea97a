"""Reading and writing files. Nothing here computes a result."""
