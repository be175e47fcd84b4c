"""Entries under `datasets`, in which a path may hold what a spec would take for syntax."""

import os

from . import spec


def split_entries(text: str) -> list[str]:
    """A comma-separated list, in which a path that exists may hold commas and brackets."""
    entries: list[str] = []
    pieces = text.split(",")
    while pieces:
        for count in range(len(pieces), 0, -1):
            head = ",".join(pieces[:count])
            name, settings = separate(head)
            if _exists(name) and "[" not in settings and "]" not in settings:
                break
        else:
            head = spec.split(",".join(pieces), ",")[0]
            count = head.count(",") + 1
        entries.append(head.strip())
        pieces = pieces[count:]
    return [entry for entry in entries if entry]


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def separate(text: str) -> tuple[str, str]:
    """The name or path, and the text of its parameters."""
    name, bracket, settings = text.rpartition("[")
    if _exists(text) or not (bracket and settings.endswith("]")):
        return text, ""
    return name, settings[:-1]
