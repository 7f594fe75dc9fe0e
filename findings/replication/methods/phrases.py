from collections.abc import Iterable

from django.utils.text import get_text_list


def listed(parts: Iterable[str], last_word: str = "and") -> str:
    return str(get_text_list(list(parts), last_word))
