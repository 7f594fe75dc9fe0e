"""What a study's imports have brought into it."""

from annotations.models import Import, Study


def earlier_changes(study: Study, name: str, *, is_undone: bool | None = None) -> set[int]:
    """The ids that the study's imports list under this name in `Report.changes`."""
    imports = Import.objects.filter(study=study)
    imports = imports if is_undone is None else imports.filter(undone_at__isnull=not is_undone)
    return {row_id for ids in imports.values_list(f"report__changes__{name}", flat=True) for row_id in ids or ()}
