"""Routes that cost little at a start. Importing all their views would double the time to the first page."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, URLResolver
from django.utils.module_loading import import_string


class LazyView:
    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__name__, self.__qualname__ = module, name, name

    @cached_property
    def view(self) -> Callable[..., HttpResponseBase]:
        return import_string(f"{self.__module__}.{self.__name__}")

    def __call__(self, request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        return self.view(request, **arguments)

    # The marks that decorators leave for Django's middleware.
    @property
    def login_required(self) -> bool:
        return getattr(self.view, "login_required", True)

    @property
    def csrf_exempt(self) -> bool:
        return getattr(self.view, "csrf_exempt", False)


class LazyViews:
    """Stands for a module of views in a URL configuration."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> LazyView:
        return LazyView(self._module, name)


def routes_of(module: str) -> list[URLPattern | URLResolver]:
    """For an `include` with no prefix. Django reads every route anew at each level of nesting."""
    return import_string(f"{module}.urlpatterns")
