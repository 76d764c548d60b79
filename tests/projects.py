"""Writes a user's project of several modules, and imports it afresh."""

import contextlib
import importlib
import sys
import textwrap
from unittest import mock


def write_files(directory, files):
    for name, source in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))


@contextlib.contextmanager
def import_project(directory, files, module_name="model"):
    """Yield one of the modules. All of them are forgotten when the block ends."""
    write_files(directory, files)
    packages = {name.partition("/")[0].removesuffix(".py") for name in files}
    importlib.invalidate_caches()
    with (
        mock.patch.object(sys, "path", [str(directory), *sys.path]),
        mock.patch.object(sys, "dont_write_bytecode", True),
    ):
        try:
            yield importlib.import_module(module_name)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
                del sys.modules[name]
