"""Users' text, made to stay text in each place that we write it."""

import fnmatch
import re
import unicodedata

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NAMED = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu µmu νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi "
    "ωomega ΓGamma ΔDelta ∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega "
    "±pm ×times ·cdot ⋅cdot ≥geq ≤leq ≠neq ≈approx ∼sim ∝propto ∞infty ∈in ∅emptyset ∇nabla "
    "∂partial √surd ∘circ ⊕oplus ⊗otimes ∗ast ★star ⋆star ℓell ‖Vert →rightarrow ←leftarrow "
    "↔leftrightarrow ⇒Rightarrow ↑uparrow ↓downarrow"
)
_MATHS = {
    **{word[0]: "\\" + word[1:] for word in _NAMED.split()},
    **{c: rf"\mathrm{{{x}}}" for c, x in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")},
    **{c: "^" + x for c, x in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0123456789+-n")},
    **{c: "_" + x for c, x in zip("₀₁₂₃₄₅₆₇₈₉₊₋ᵢₖₙ", "0123456789+-ikn")},
    **{"†": r"^\dagger", "‡": r"^\ddagger", "−": "-", "′": "'"},
}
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
    **{"–": "--", "—": "---", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "…": r"\dots{}"},
    **{character: f"${command}$" for character, command in _MATHS.items()},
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
        for c in unicodedata.normalize("NFC", one_line(text))
    )


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe is how spreadsheets are told that a cell is no formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def matches(pattern: str, name: str) -> bool:
    """With `*` and `?` as in a shell. Brackets stand for themselves, since specs hold them."""
    return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))
