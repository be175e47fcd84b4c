"""Users' text, made to stay text in each place that we write it."""

import fnmatch
import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "–": "--",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    **{character: "\\" + character for character in "&%$#_{}"},
}
_LATEX_UNSUPPORTED = set("¤¥«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ")


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return re.sub(r"[\n\t]+", " ", printable(text))


def for_markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))
    return re.sub(
        r"^([-+]|\d+[.)])(?= )", lambda match: f"{match[0][:-1]}\\{match[0][-1]}", escaped
    )


def for_latex(text: str) -> str:
    """For pdflatex with no font packages: a letter that it lacks is shown as its code point."""
    return "".join(
        _LATEX.get(c) or (c if c < "\u0180" and c not in _LATEX_UNSUPPORTED else f"U+{ord(c):04X}")
        for c in one_line(text)
    )


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe is how spreadsheets are told that a cell is no formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def matches(pattern: str, name: str) -> bool:
    """With `*` and `?` as in a shell. Brackets stand for themselves, since specs hold them."""
    return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))
