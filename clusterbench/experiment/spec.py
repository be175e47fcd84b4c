"""The spec language: `name[key=value]`, sweeps (`|`), chains (`+`) and lists (`(a,b)`)."""

import functools
import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

from ..errors import InputError

MAX_SWEEP = 100_000
MAX_NESTING = 12
MAX_STAGES = 30
_CLOSER = {"[": "]", "(": ")"}
_WORDS = {"true": True, "false": False, "none": None}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Stage:
    name: str
    params: dict[str, Any]

    def __str__(self) -> str:
        settings = ",".join(f"{k}={format_value(v)}" for k, v in sorted(self.params.items()))
        return f"{self.name}[{settings}]" if settings else self.name


Chain = tuple[Stage, ...]


def split(text: str, separator: str) -> list[str]:
    """Split where the separator stands outside all brackets and quoted values."""
    pieces, start, quote = [], 0, ""
    expected: list[str] = []
    for position, character in enumerate(text):
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and text[:position].rstrip()[-1:] in ("", "=", "|", "(", ","):
            quote = character
        elif character in _CLOSER:
            expected.append(_CLOSER[character])
            if len(expected) > MAX_NESTING:
                raise InputError(f"brackets nest more than {MAX_NESTING} deep in '{text[:60]}...'")
        elif character in _CLOSER.values():
            if not expected or expected.pop() != character:
                raise InputError(f"unexpected '{character}' in '{text}'")
        elif character == separator and not expected:
            pieces.append(text[start:position].strip())
            start = position + 1
    if expected or quote:
        raise InputError(f"missing {quote or expected[-1]} in '{text}'")
    return [*pieces, text[start:].strip()]


def expand(text: str) -> list[Chain]:
    """Every chain that a spec stands for: one, unless it holds a sweep."""
    stages = split(text, "+")
    if len(stages) > MAX_STAGES:
        raise InputError(f"a chain has more than {MAX_STAGES} stages in '{text[:60]}...'")
    return _product(list(map(expand_stage, stages)), text)


def parse(text: str) -> Chain:
    first, *others = expand(text)
    if others:
        raise InputError(f"'{text}' is a sweep, but a single method is needed here")
    return first


def format_chain(chain: Chain) -> str:
    return "+".join(map(str, chain))


def expand_stage(text: str) -> list[Stage]:
    match = re.fullmatch(r"([^\[\]]+)(?:\[(.*)\])?", text, re.DOTALL)
    if not match:
        raise InputError(f"cannot read the spec '{text}': expected name or name[key=value,...]")
    return [Stage(match[1].strip(), params) for params in expand_params(match[2] or "")]


def expand_params(text: str) -> list[dict[str, Any]]:
    choices: dict[str, list[Any]] = {}
    for setting in filter(None, split(text, ",")):
        key, _, value = (piece.strip() for piece in setting.partition("="))
        if not key.isidentifier() or not value:
            raise InputError(f"expected key=value, not '{setting}' (a sweep is key=a|b)")
        if key in choices:
            raise InputError(f"'{key}' is set twice in '{text}'")
        choices[key] = [v for option in split(value, "|") for v in _expand_value(option)]
    return [dict(zip(choices, values)) for values in _product(list(choices.values()), text)]


def _expand_value(text: str) -> list[Any]:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return [text[1:-1]]
    if text.startswith("(") and text.endswith(")"):
        return _product([_expand_value(item) for item in split(text[1:-1], ",") if item], text)
    if text.lower() in _WORDS:
        return [_WORDS[text.lower()]]
    if _NUMBER.fullmatch(text):
        return [int(text) if text.lstrip("+-").isdigit() else float(text)]
    if "[" in text:
        return [format_chain(chain) for chain in expand(text)]
    return [text]


def _product(choices: list[list[Any]], text: str) -> list[tuple[Any, ...]]:
    if math.prod(map(len, choices)) > MAX_SWEEP:
        raise InputError(f"the sweep '{text}' has more than {MAX_SWEEP:,} members")
    return list(itertools.product(*choices))


def format_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({','.join(map(format_value, value))})"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and not _reads_back(value):
        return f"'{value}'" if '"' in value else f'"{value}"'
    return str(value)


@functools.lru_cache(1024)
def _reads_back(text: str) -> bool:
    try:
        return expand_params(f"key={text}") == [{"key": text}]
    except InputError:
        return False


def titles(name: str, members: list[dict[str, Any]]) -> list[str]:
    """What to call each member of a sweep that has one name: that, with what sets it apart."""
    swept = [k for k in members[0] if len({format_value(own.get(k)) for own in members}) > 1]
    return [str(Stage(name, {key: own[key] for key in swept})) for own in members]
