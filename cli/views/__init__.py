"""How each result looks at a terminal. Importing a file here registers its views."""

import importlib
import pkgutil

from tooltrial.cli.views.base import view

__all__ = ["view"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
