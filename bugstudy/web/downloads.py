import hashlib
import re
from collections.abc import Sequence

from django.utils.text import slugify

LONGEST_SCOPE = 80


def download_name(slug: str, subject: str, *, scope: Sequence[str] = (), extension: str) -> str:
    """`scope` is what sets this download apart from others of its subject, in words."""
    words = " ".join(scope)
    readable = slugify(words)[:LONGEST_SCOPE].strip("-_")
    # "only C" and "only C++" read the same in a file's name, and a name in another script not at all.
    is_plain = re.fullmatch(r"[A-Za-z0-9_ -]*", words) and len(words) <= LONGEST_SCOPE
    digest = "" if is_plain else hashlib.sha256(words.encode()).hexdigest()[:6]
    return f"{'-'.join(filter(None, [slug, subject, readable, digest]))}.{extension}"
