import re
from typing import Any

from django import forms

from annotations.web import choices_set
from bugstudy.analysis.claim_subjects import Subject
from bugstudy.analysis.claims import BOUNDS, LONGEST_TEXT, Check, Claim, claim_from_json
from bugstudy.analysis.dataset import Dataset
from bugstudy.errors import Refusal
from findings.claims.files import LONGEST_FILE

PARENT, CODED = "parent", "coded"


class ClaimForm(forms.Form):
    """A claim with one check. Those with more are written as a file."""

    text = forms.CharField(label="The claim, in words", max_length=LONGEST_TEXT)
    about = forms.ChoiceField(
        label="It speaks of",
        choices=[
            ("these", "the bugs in this study: their counts decide"),
            ("all", "such bugs in general: this study's are a sample, which must support it"),
        ],
        initial="these",
        required=False,
        widget=forms.RadioSelect,
    )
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
    among = forms.ChoiceField(label="Among", required=False, help_text="The bugs that a share is taken of.")

    def __init__(self, dataset: Dataset, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.codebook = dataset.codebook
        codes = [
            (dimension.name, [(code.id, dimension.path_name(code.id)) for code in dimension.walk()])
            for dimension in dataset.coded_dimensions
            if dimension.codes
        ]
        bases = [
            (PARENT, "the bugs of the code above it, or all if it is at the top"),
            (CODED, "all bugs that have a code in its dimension"),
        ]
        choices_set(self, code=codes, among=[*bases, *((f"the bugs with this {name}", each) for name, each in codes)])

    @staticmethod
    def initial_of(claim: Claim, dataset: Dataset) -> dict[str, Any] | None:
        """None for a claim that the form cannot hold."""
        check = claim.checks[0] if len(claim.checks) == 1 else {}
        if check.get("kind") not in ("rank", "share") or check.keys() - {"kind", "dimension", "code", "among", *BOUNDS}:
            return None
        try:
            subject = Subject.of(dataset, check)
        except Refusal:
            return None
        among = ",".join(subject.base[1:]).removeprefix("code:") or CODED
        if len(subject.codes) > 1 or "," in among:
            return None
        bound = next(field for field in BOUNDS if field in check)
        return {
            "text": claim.text,
            "about": "all" if claim.generalises else "these",
            "code": subject.codes[0].id,
            "relation": f"{check['kind']} {bound}",
            "figure": check[bound],
            "among": among,
        }

    def clean_figure(self) -> str:
        figure = self.cleaned_data["figure"].removesuffix("%").strip().replace(",", ".")
        if self.cleaned_data.get("relation") == "rank is":
            if not re.fullmatch(r"[1-9][0-9]{0,3}", figure):
                raise forms.ValidationError("A rank is a whole number: 1 for the commonest code, 2 for the next.")
        elif not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", figure) or float(figure) > 100:
            raise forms.ValidationError("A share needs a percentage from 0 to 100, such as 19.24.")
        return str(figure)

    def claim(self) -> Claim:
        given = self.cleaned_data
        dimension, (kind, bound) = self.codebook.dimension_of(given["code"]), given["relation"].split()
        check: Check = {"kind": kind, "dimension": dimension.key, "code": dimension.path_name(given["code"])}
        if given["among"].isdigit():
            among = int(given["among"])
        else:
            # A rank is within the parent anyway.
            is_within_parent = given["among"] != CODED and kind == "share"
            among = (dimension.by_id[given["code"]].parent_id or 0) if is_within_parent else 0
        if among:
            other = self.codebook.dimension_of(among)
            check["among"] = {other.key: other.path_name(among)}
        checks = [check | {bound: given["figure"]}]
        return claim_from_json({"text": given["text"], "generalises": given["about"] == "all", "checks": checks})


class ClaimsFileForm(forms.Form):
    source = forms.CharField(
        label="Claims, as YAML",
        max_length=LONGEST_FILE,
        widget=forms.Textarea({"class": "source", "rows": 16, "spellcheck": "false"}),
    )
