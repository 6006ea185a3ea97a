"""The one exception that users are meant to see."""

from collections.abc import Iterable


class LrtoolsError(Exception):
    """Bad data or a failed job. The message names the place and the remedy."""


def name_some(names: Iterable[str], most: int = 5) -> str:
    """List the first few names, and count the rest."""
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
