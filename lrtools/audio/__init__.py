"""Recordings in any format, as blocks of mono samples at one rate."""
