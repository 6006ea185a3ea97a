"""The stages that make data directories."""
