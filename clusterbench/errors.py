"""The errors that reach users as a message rather than a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The command line prints the message and exits with status 2."""


class MethodFailed(Exception):
    """A method failed where one result was needed. The command line exits with status 1."""


class Skip(Exception):
    """Raised by a method that cannot handle its input: the run is recorded as `skipped`."""


def unknown(what: str, name: str, known: Iterable[str], advice: str = "") -> InputError:
    """The error for a misspelt name, with the nearest match."""
    known = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(
        f"unknown {what} '{name}'.{hint} Known: {', '.join(known) or 'none'}.{advice}"
    )


def summarise(error: BaseException) -> str:
    if isinstance(error, InputError | Skip):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    return f"{type(error).__name__}: {error}"
