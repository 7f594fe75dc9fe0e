"""The claims file: YAML, described in docs/claims.md."""

from collections.abc import Iterable

import yaml

from annotations.codebooks.files import TextLoader
from bugstudy.analysis.claims import FORMAT, Claim, claims_from_json
from bugstudy.errors import Refusal

LONGEST_FILE = 100_000


def claims_parse(text: str) -> list[Claim]:
    if len(text) > LONGEST_FILE:
        raise Refusal(f"The claims have more than the limit of {LONGEST_FILE:,} characters.")
    try:
        return claims_from_json(yaml.load(text, TextLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise Refusal(f"The claims are not YAML: {' '.join(str(error).split())[:300]}") from error


def claims_dump(claims: Iterable[Claim]) -> str:
    document = {"format": FORMAT, "claims": [claim.to_json() for claim in claims]}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
