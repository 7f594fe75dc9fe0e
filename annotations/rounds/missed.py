"""The items that a recall round draws from: those that the rule's keywords or screening left out."""

from django.utils.text import get_text_list

from annotations.models import Round

# By the keys of `annotations.selection.outcomes.GUESSES`.
CAUSES = {
    "keywords": "for lack of a keyword",
    "cancelling_words": "by a cancelling word",
    "excluded_words": "by an excluded word",
    "authors": "by their author",
    "paths": "by their paths",
}


def missed_noun(round: Round) -> str:
    """Once the round has opened, it names only the causes that its pool held."""
    causes = [key for key in CAUSES if key in round.sampling.get("drawn", round.sampling).get("missed_by", ())]
    if causes == ["keywords"]:
        return "items that the keywords missed"
    return f"items that the rule left out {get_text_list([CAUSES[key] for key in causes], 'or')}".strip()
