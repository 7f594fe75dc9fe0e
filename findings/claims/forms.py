from typing import Any

from django import forms

from bugstudy.analysis.claims import LONGEST_TEXT, Claim, claim_from_json
from bugstudy.analysis.codebook import Codebook
from bugstudy.errors import Refusal
from findings.claims.files import LONGEST_FILE


class ClaimForm(forms.Form):
    """A claim with one check. Those with more are written as a file."""

    text = forms.CharField(label="The claim, in words", max_length=LONGEST_TEXT)
    code = forms.TypedChoiceField(coerce=int)
    relation = forms.ChoiceField(
        choices=[
            ("rank is", "has this rank among the codes beside it"),
            ("share is", "has this share (%)"),
            ("share at_least", "has at least this share (%)"),
            ("share at_most", "has at most this share (%)"),
        ]
    )
    figure = forms.CharField(max_length=12, widget=forms.TextInput({"inputmode": "decimal"}))

    def __init__(self, codebook: Codebook, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.codebook = codebook
        self.fields["code"].choices = [  # type: ignore[attr-defined]
            (dimension.name, [(code.id, dimension.path_name(code.id)) for code in dimension.walk()])
            for dimension in codebook.dimensions
            if dimension.codes
        ]

    def claim(self) -> Claim:
        if not self.is_valid():
            raise Refusal("Give the claim's words, one of the codebook's codes, and a figure.")
        given = self.cleaned_data
        dimension, (kind, bound) = self.codebook.dimension_of(given["code"]), given["relation"].split()
        check = {"kind": kind, "dimension": dimension.key, "code": dimension.path_name(given["code"])}
        return claim_from_json({"text": given["text"], "checks": [check | {bound: given["figure"]}]})


class ClaimsFileForm(forms.Form):
    source = forms.CharField(
        label="Claims, as YAML",
        max_length=LONGEST_FILE,
        widget=forms.Textarea({"class": "source", "rows": 11, "spellcheck": "false"}),
    )
