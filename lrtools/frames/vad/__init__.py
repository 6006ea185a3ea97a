"""Voice activity detection: which frames hold speech."""
