"""The page on which a lead defines a measured dimension, and sees what it would find."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotations.access.roles import study_view
from annotations.codebooks import measured
from annotations.codebooks.additions import patterns_text
from annotations.codebooks.forms import Prose
from annotations.evidence.measuring.ready import READY_CODES
from annotations.evidence.measuring.values import Measurer
from annotations.models import Dimension, Member
from annotations.text import LONGEST_NAME, LONGEST_TEXT
from annotations.verdicts.current_codebook import codebook_of
from annotations.web import refusal_shown
from bugstudy.analysis import codebook as values
from bugstudy.analysis.measures import MEASURES

USUALLY_WITHOUT = {"component": "tests\ndocs", "languages": "docs"}
# Labels and help texts for a dimension that reads a tracker's field.
FOR_A_FIELD = {
    "codes": (
        "Codes and their values",
        "A line for each code, as in “Major:”. A code takes the value of its name, and any that fit the patterns after "
        "its colon, as in “Severe: Blocker Critical” or “4.3: 4.3.*”. Write ? for a space in a pattern.",
    ),
    "allows_many": ("An item counts under each of its values", "Otherwise it counts under the first in this list."),
}


class MeasuredForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME)
    definition = Prose(widget=forms.Textarea({"rows": 2}))
    codes = Prose(
        label="Codes and their paths",
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 16, "class": "patterns", "spellcheck": "false"}),
        help_text="A line for each code, as in “Runtime: /src/runtime/ *.cu”. Paths are written as in .gitignore, and "
        "tests, docs and ci stand for the usual places of those. A file goes to the longest pattern that it matches.",
    )
    without = forms.CharField(
        label="Leave out these files",
        required=False,
        max_length=LONGEST_TEXT,
        help_text="Any of tests, docs and ci, and paths such as /vendor/ or *.lock.",
    )
    allows_many = forms.BooleanField(
        label="A fix counts under every code that it touches",
        required=False,
        help_text="Otherwise it counts under the one with most of its files.",
    )
    is_retired = forms.BooleanField(label="Retired: no longer measured", required=False)

    def __init__(self, data: Any, *, measure: str, is_new: bool, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.measure, has_codes = measure, MEASURES[measure].kind == "codes"
        is_field = bool(MEASURES[measure].field)
        if is_field:
            for name, (label, help_text) in FOR_A_FIELD.items():
                self.fields[name].label, self.fields[name].help_text = label, help_text
        wanted = {
            "codes": has_codes,
            "without": MEASURES[measure].reads_files,
            "allows_many": MEASURES[measure].has_many_values if is_field else has_codes and measure != "has_test",
            "is_retired": not is_new,
        }
        self.fields = {name: field for name, field in self.fields.items() if wanted.get(name, True)}

    def draft(self) -> values.Dimension:
        given = self.cleaned_data if self.is_bound else self.initial
        return measured.measured_drafted(
            self.measure,
            without=patterns_text(measured.patterns_parse(given.get("without", ""))),
            codes=measured.codes_parse(given.get("codes", "")),
            allows_many="allows_many" in self.fields and given["allows_many"],
        )


def _first_values(measurer: Measurer, measure: str) -> dict[str, Any]:
    own_tests = measured.tests_proposed(measurer) if measure in ("component", "has_test") else []
    without = "\n".join([*USUALLY_WITHOUT.get(measure, "").split(), *(own_tests if measure == "component" else ())])
    codes = measured.components_proposed(measurer, without) if measure == "component" else READY_CODES.get(measure, {})
    if MEASURES[measure].field:
        codes = {name: [] for name in measured.field_values_proposed(measurer, measure)}
    if measure == "has_test":
        codes = {name: patterns and [*patterns, *own_tests] for name, patterns in codes.items()}
    return {
        "name": MEASURES[measure].name,
        "without": " ".join(without.split()),
        "codes": "\n".join(f"{name}: {' '.join(patterns)}".strip() for name, patterns in codes.items()),
        "allows_many": True,
    }


def _stored_values(dimension: Dimension) -> dict[str, Any]:
    stored = codebook_of(dimension.study_id, with_measured=True).by_id[dimension.id]
    plain = {name: getattr(dimension, name) for name in ("name", "definition", "allows_many", "is_retired")}
    return plain | {"without": " ".join(stored.without.splitlines()), "codes": measured.codes_text(stored)}


@study_view("lead", slow=True)
def measured_dimension(request: HttpRequest, member: Member, dimension_id: int | None = None) -> HttpResponse:
    study = member.study
    found = None if dimension_id is None else get_object_or_404(study.dimensions.exclude(measure=""), id=dimension_id)
    if (measure := found.measure if found else request.GET.get("measure", "component")) not in MEASURES:
        raise Http404("There is no such measure.")
    measurer = measured.study_measurer(study)
    initial = {} if request.POST else _stored_values(found) if found else _first_values(measurer, measure)
    form = MeasuredForm(request.POST or None, measure=measure, is_new=not found, initial=initial)
    context: dict[str, Any] = {"form": form, "dimension": found, "measure": MEASURES[measure]}
    if form.is_valid() or initial.get("codes") or (initial and "codes" not in form.fields):
        with refusal_shown(form if form.is_bound else request):
            draft = form.draft()
            if "save" in request.POST:
                fields = {
                    name: form.cleaned_data[name]
                    for name in ("name", "definition", "is_retired")
                    if name in form.fields
                }
                measured.measured_save(member=member, dimension=found, draft=draft, **fields)
                return redirect(f"{reverse('codebook', args=[study.slug])}#measured")
            context["preview"] = measured.measured_preview(measurer, draft)
    return render(request, "codebooks/measured.html", context)
