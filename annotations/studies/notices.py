from annotations.models import Study


def study_notices(study: Study) -> list[str]:
    """What a reader of the study's labels must be told about where they came from."""
    notices = ["Synthetic study: its items are invented."] if study.is_synthetic else []
    models = study.members.filter(is_model=True)
    notices += [f"{member.name} is a model: its labels are model-labelled." for member in models]
    return [*notices, study.credit] if study.credit else notices
