"""Text shared by the figures, the LaTeX tables and the report."""

import re

from gaitpipe.evaluation.scores import GallerySize

# Controls, line separators, bidirectional overrides, surrogates and the non-characters of XML.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_controls(text: str, keep: str = "") -> str:
    r"""Write each unprintable character that is not in `keep` as an escape, such as `\x01`."""
    return _UNPRINTABLE.sub(
        lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text
    )


def describe_gallery(gallery: GallerySize) -> str:
    """Describe the size of an experiment's galleries and the chance level, in one sentence."""

    def format_range(counts: list[int], noun: str) -> str:
        numbers = " to ".join(f"{count:,}" for count in dict.fromkeys(counts))
        return f"{numbers} {noun}{'s' * (counts[-1] != 1)}"

    chance = 100 * gallery["chance"]
    return (
        f"Gallery: {format_range(gallery['subjects'], 'subject')}, "
        f"{format_range(gallery['templates'], 'template')}. "
        f"Chance at rank 1: {chance:.{1 if chance >= 1 else 2}f}%."
    )
