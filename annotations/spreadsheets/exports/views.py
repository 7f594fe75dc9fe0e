from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from annotations.access.blindness import decided_items
from annotations.access.roles import study_view
from annotations.models import Member, Round
from annotations.spreadsheets.exports.services import export_response
from bugstudy.errors import Refusal


class ExportForm(forms.Form):
    content = forms.ChoiceField(
        label="What",
        widget=forms.RadioSelect,
        initial="decisions",
        choices=[
            ("decisions", "Decisions: the final labels, which the tables are made of"),
            ("annotations", "Annotations: each rater's own labels, in every closed round"),
            ("predictions", "Predictions: what language models answered, with their confidence"),
            ("paper", "Decided bugs in the layout of Shen et al.'s workbook"),
        ],
    )
    format = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial="xlsx",
        choices=[("xlsx", "Excel (XLSX)"), ("csv", "CSV"), ("jsonl", "JSON Lines"), ("parquet", "Parquet")],
    )
    with_text = forms.BooleanField(required=False, label="With each item's description")


@study_view(slow=True, shows="totals")
def choose(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    context = {
        "form": ExportForm(),
        "decided": decided_items(member).count(),
        "open_rounds": study.rounds.filter(state=Round.State.OPEN),
        "undecided": study.candidates.undecided().disputed().count(),
    }
    return render(request, "exports/choose.html", context)


@study_view(slow=True)
def download(request: HttpRequest, member: Member) -> StreamingHttpResponse:
    form = ExportForm(request.GET)
    if not form.is_valid():
        raise Refusal("Choose what to export, and a format, on the Export page.")
    content = form.cleaned_data.pop("content")
    layout = "paper" if content == "paper" else "bugstudy"
    kinds = {kind: content == kind for kind in ("annotations", "predictions")}
    return export_response(viewer=member, layout=layout, **form.cleaned_data | kinds)
