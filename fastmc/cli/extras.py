"""Imports the optional packages that read table formats."""

import importlib
from types import ModuleType


def import_reader(module_name: str, suffix: str) -> ModuleType:
    """Return the module that reads `suffix` files, or raise ImportError with the extra's name."""
    try:
        return importlib.import_module(module_name)
    except ImportError:
        package = module_name.partition(".")[0]
        raise ImportError(
            f"{suffix} files need {package}, from the extra 'formats': pip install {package}, "
            'or ".[formats]" in a clone of fastmc'
        ) from None
