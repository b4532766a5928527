"""Views that load when they are first asked for, so that one page does not wait for every other's imports."""

from functools import cached_property
from importlib import import_module
from typing import Any

from django.http import HttpRequest

# What middleware reads from a view. The URL resolver looks for other attributes, which must not load it.
VIEW_FLAGS = ("csrf_exempt", "login_required")


class LazyView:
    def __init__(self, module: str, name: str) -> None:
        self.__module__ = module
        self.__name__ = self.__qualname__ = name

    @cached_property
    def view(self) -> Any:
        return getattr(import_module(self.__module__), self.__name__)

    def __call__(self, request: HttpRequest, **arguments: Any) -> Any:
        return self.view(request, **arguments)

    def __getattr__(self, name: str) -> Any:
        if name not in VIEW_FLAGS:
            raise AttributeError(name)
        return getattr(self.view, name)


class LazyViews:
    """Stands for a module of views in a URLconf."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> LazyView:
        return LazyView(self._module, name)
