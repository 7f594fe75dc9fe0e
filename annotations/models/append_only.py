from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("This record is append-only: add a revision instead.")


class AppendOnlyQuerySet(models.QuerySet[Row]):
    update = _refuse
    delete = _refuse


class AppendOnly(models.Model):
    """People's judgements are never changed or removed."""

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse()
        super().save(*args, **kwargs)

    delete = _refuse
