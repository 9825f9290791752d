"""Escape users' text, so that CSV, Markdown and LaTeX show it as it is written."""

import html
import re
import unicodedata

_FORMULA = r"^(?='*(?:[=@\t\r]|[+-](?![\d.]+(?:e[+-]?\d+)?$)))"


def csv_guard(text: str) -> str:
    """Put a `'` before text that a spreadsheet would take for a formula."""
    return re.sub(_FORMULA, "'", text)


def csv_unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text) else text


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
    "–": "--",
    "−": "$-$",
    "²": "$^2$",
    "…": r"\ldots{}",
    "†": r"\dag{}",
}


def latex_text(text: str) -> str:
    """Escape text for pdflatex. A character that it cannot set is shown as its code point."""

    def show(sign: str) -> str:
        if sign in _LATEX:
            return _LATEX[sign]
        accented = "LATIN" in unicodedata.name(sign, "") and ord(sign) < 0x100
        return sign if " " <= sign <= "~" or accented else f"{{[U+{ord(sign):04X}]}}"

    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(show, text)).replace(r"$\surd$m", r"$\sqrt{m}$")
