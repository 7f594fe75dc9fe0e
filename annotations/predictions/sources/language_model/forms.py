from dataclasses import asdict
from typing import Any

from django import forms

from annotations.models import ModelRun, Study
from annotations.predictions.sources.language_model.plans import HELP, RANGES, Extent, RunPlan, Settings

ITEMS_TRIED = 5


def _number(name: str, label: str, **options: Any) -> forms.IntegerField:
    low, high = RANGES[name]
    return forms.IntegerField(label=label, help_text=HELP[name], min_value=low, max_value=high, **options)


class RunForm(forms.Form):
    model = forms.CharField(max_length=200, help_text=HELP["model"])
    instructions = forms.CharField(required=False, widget=forms.Textarea({"rows": 4}), help_text=HELP["instructions"])
    budget = _number("budget", "Evidence budget")
    temperature = forms.FloatField(required=False, min_value=0, max_value=2, help_text=HELP["temperature"])
    reply_tokens = _number("reply_tokens", "Longest reply")
    seed = _number("seed", "Seed", required=False)
    requests = _number("requests", "Requests at once")
    limit = _number("limit", "Limit", required=False)
    private = forms.ChoiceField(
        label="Private evidence and imported descriptions",
        required=False,
        choices=[
            ("", "Ask me, if there is any"),
            ("skip", "Skip those items"),
            ("send", "Send it to the model server"),
        ],
    )

    @classmethod
    def like(cls, run: ModelRun | None, data: Any) -> "RunForm":
        initial = {"model": run.model, "instructions": run.instructions} if run else {}
        return cls(data, initial=initial | asdict(Settings.of(run)) | asdict(Extent()))

    def plan(self, study: Study, *, is_trial: bool = False) -> RunPlan:
        trial = {"trial": ITEMS_TRIED, "limit": None} if is_trial else {}
        return RunPlan.of(study, **self.cleaned_data | trial)
