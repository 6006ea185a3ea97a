"""The ISO 639 codes of languages, and their names."""

from collections.abc import Iterable

_SAME_LANGUAGE = 1  # The largest distance in CLDR's data between codes such as `nb` and `nor`


def _is_same_language(first: str, second: str) -> bool:
    import langcodes

    are_codes = langcodes.tag_is_valid(first) and langcodes.tag_is_valid(second)
    return are_codes and langcodes.tag_distance(first, second) <= _SAME_LANGUAGE


def find_language(code: str, labels: Iterable[str]) -> str | None:
    """The label that is `code`, in any case, or else the only one that means the same language."""
    by_spelling = {label.casefold(): label for label in labels}
    if code.casefold() in by_spelling:
        return by_spelling[code.casefold()]
    matches = [label for label in by_spelling.values() if _is_same_language(code, label)]
    return matches[0] if len(matches) == 1 else None


def three_letter_code(code: str) -> str:
    import langcodes

    return langcodes.get(code).to_alpha3()


def english_name(code: str) -> str:
    import langcodes

    return langcodes.get(code).display_name("en")
