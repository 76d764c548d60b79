"""How every command behaves: negative arguments work, and an error or a warning takes one line."""

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import click

#: The module that a user's `model.py` is loaded as.
MODEL = "__model__"


class Command(click.Command):
    """Takes `-1`, `-inf` and `-sin(x)` as arguments, where click would look for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not option.is_flag
            for option in self.get_params(ctx)
            if isinstance(option, click.Option)
            for name in (*option.opts, *option.secondary_opts)
        }
        options: list[str] = []
        positional: list[str] = []
        words = iter(args)
        for word in words:
            if word == "--":
                positional += words
            elif takes_value.get(word):
                value = next(words, None)
                if value is None:
                    raise click.UsageError(f"Option '{word}' requires an argument.")
                options += word, value
            elif word in takes_value or re.match(r"--|-n\d", word):
                options.append(word)
            else:
                positional.append(word)
        return super().parse_args(ctx, [*options, "--", *positional])


class Group(click.Group):
    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> Any:
        """Run the command. On Windows click would expand `x*x` as a glob; expand only `~/`."""
        if args is None:
            args = [
                os.path.expanduser(arg) if arg.startswith(("~/", "~\\")) else arg
                for arg in sys.argv[1:]
            ]
        return super().main(args, *rest, **options)

    def make_context(self, *args: Any, **options: Any) -> click.Context:
        with _one_line_errors():
            return super().make_context(*args, help_option_names=["-h", "--help"], **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line_errors(), warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    click.echo(f"Warning: {_one_line(message)}", err=True)


def _one_line(message: object) -> str:
    return " ".join(str(message).split())


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, BrokenPipeError:
        raise
    except click.UsageError as error:
        raise click.UsageError(_one_line(error.format_message())) from None  # without the usage
    except click.ClickException:
        raise
    except (ValueError, TypeError, ImportError, OSError) as error:
        raise click.ClickException(_one_line(error)) from None
    except Exception as error:  # from a user's function, where the kind of error says much
        raise click.ClickException(_one_line(f"{type(error).__name__}: {error}")) from None
