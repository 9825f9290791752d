"""Escape users' text, so that CSV, Markdown and LaTeX show it as it is written."""

import html
import re
import unicodedata

_SIGNED = re.compile(r"'*[-+=@\t\r]")
_PLAIN = re.compile(r"[-+@](?:[\w .,%]*(?:(?<=\d[eE])[-+]\d+)?|[-+/]*)")
"""A sign before a number or plain words, as in `-1E-5` and `-ve`, can call no function."""


def csv_guard(text: str) -> str:
    """Put a `'` before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _SIGNED.match(text) and not _PLAIN.fullmatch(text) else text


def csv_unguard(text: str) -> str:
    return text.removeprefix("'") if _SIGNED.match(text) else text


def markdown_text(text: str) -> str:
    text = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", text)


_GREEK = "α alpha γ gamma δ delta ε varepsilon η eta λ lambda π pi ρ rho τ tau Δ Delta Π Pi"
_SIGNS = "± pm × times ≤ leq ≥ geq √ surd · cdot → rightarrow ‖ Vert ≈ approx"
_WORDS = f"{_GREEK} {_SIGNS}".split()
_LATEX = {
    **{sign: f"$\\{name}$" for sign, name in zip(_WORDS[::2], _WORDS[1::2], strict=True)},
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"{\ttfamily\char34}",
    "`": "{}`",
    "–": "--",
    "−": "$-$",
    "²": "$^2$",
    "…": r"\ldots{}",
    "†": r"\dag{}",
}
_NOT_IN_THE_FONT = "ÐðÞþ"
"""The Latin-1 letters that stop pdflatex in its default font encoding."""


def latex_text(text: str) -> str:
    """Escape text for pdflatex. A character that it cannot set is shown as its code point."""

    def show(sign: str) -> str:
        if sign in _LATEX:
            return _LATEX[sign]
        accented = "LATIN" in unicodedata.name(sign, "") and ord(sign) < 0x100
        accented = accented and sign not in _NOT_IN_THE_FONT
        return sign if " " <= sign <= "~" or accented else f"{{[U+{ord(sign):04X}]}}"

    text = unicodedata.normalize("NFC", " ".join(text.split()))
    signs = [show(sign) for sign in text]
    for i in range(1, len(text)):
        if text[i] in "-'," and text[i] == text[i - 1]:  # TeX would join the two into one sign
            signs[i] = "{}" + signs[i]
    return "".join(signs).replace(r"$\surd$m", r"$\sqrt{m}$")


def latex_pieces(text: str, length: int = 26) -> list[str]:
    """Escape text in pieces that each print about `length` characters at most."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    pieces, used = [""], 0
    for sign in text:
        size = len("[U+0000]") if "U+" in latex_text(sign) else 1
        if used + size > length:
            pieces, used = [*pieces, ""], 0
        pieces[-1] += sign
        used += size
    return [latex_text(piece) for piece in pieces]
