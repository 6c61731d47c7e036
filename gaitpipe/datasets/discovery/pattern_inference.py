"""Inferring a path pattern from how the names in a dataset vary."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gaitpipe.datasets.patterns import escape_literal
from gaitpipe.errors import GaitpipeError

_NUMBER = r"[-_ ]?\d+"
_DATE = r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d([-_ T]?[\d.:-]+)?"
_SPLIT = (
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|gallery|probes?|quer(y|ies)"
    r"|(hold|held)[-_ ]?out|development|(un)?seen|reference|calibration|impost[eo]rs?"
    r"|enroll?(ed|ment)?|(un)?known)([-_ ]?(set|data))?"
    rf"|(fold|split|set|batch|group|part){_NUMBER}|(set|group|batch)[-_ ]?[a-z]|(fe)?males?"
)
_HINTS = {
    "subject": rf"(subject|subj?|person|participant|patient|walker|user|id){_NUMBER}",
    "view": rf"(view|camera|cam|angle|deg|az){_NUMBER}|\d+(deg|°)"
    r"|front(al)?|side|back|rear|left|right|lateral|oblique|top",
    "take": rf"(take|sequence|seq|trial|walk|run|rep|session|pass|clip|day|week|t){_NUMBER}"
    rf"|(vid(eo)?|img|dsc[fn]?|mvi|mov|gopr|g[hx]|pxl){_NUMBER}([-_]\d+)?"
    rf"|(nm|bg|cl|f[nsqb]){_NUMBER}|{_DATE}|(mon|tues|wednes|thurs|fri|satur|sun)day",
    "condition": rf"{_SPLIT}|nm|bg|cl|f[nsqb]|normal|bag|backpack|coat|slow|fast"
    rf"|(in|out)doors?|\d+km|shoes|barefoot|lab|treadmill|(site|scene|room)({_NUMBER}|[-_ ][a-z])"
    r"|before|after|pre|post|morning|evening|night|walk(ing)?|run(ning)?|jog(ging)?|jump(ing)?",
}
_MASK_DIRECTORY = re.compile(r"masks?|sils?|silhouettes?", re.IGNORECASE)
_MAX_TAKE_COUNT = 10


@dataclass(eq=False)
class _Segment:
    """A directory or file name, or a part of one: its text in each path, and its label."""

    values: Sequence[str]
    separator: str = "/"
    regex: str = ""
    label: str = ""
    is_take: bool = False

    @property
    def distinct_count(self) -> int:
        return len(set(self.values))

    @property
    def hint(self) -> str:
        return "take" if self.is_take else get_label_hint(self.values)

    def count_pairs(self, other: _Segment) -> int:
        return len(set(zip(self.values, other.values, strict=True)))

    def is_equivalent(self, other: _Segment) -> bool:
        return self.count_pairs(other) == self.distinct_count == other.distinct_count

    def __str__(self) -> str:
        if not self.label:
            return self.separator + escape_literal(self.values[0])
        return f"{self.separator}{{{self.label}{self.regex and ':'}{self.regex}}}"


def infer_pattern(
    paths: Sequence[str], suffix: str = "", require_repeats: bool = False
) -> str | None:
    """Return a pattern for the paths, or None if no segment can be the subject.

    Parameters
    ----------
    paths : sequence of str
        One path for each sequence, without an extension or a frame number.
    suffix : str
        The end of the pattern, which matches a sequence's frames.
    require_repeats : bool
        Whether to reject a pattern by which every subject has a single sequence.

    Raises
    ------
    GaitpipeError
        If two segments are equally plausible as the subject.
    """
    depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
    rows = [path.split("/") for path in paths if path.count("/") == depth]
    for column in range(depth + 1):  # Masks may lie beside other modalities.
        rows = [row for row in rows if _MASK_DIRECTORY.fullmatch(row[column])] or rows
    levels = [_Segment(values) for values in zip(*rows, strict=True)]
    varying = (index for index, level in enumerate(levels) if level.distinct_count > 1)
    first = next(varying, len(levels) - 1)
    for start, should_split in (first, True), (first, False), (first - 1, False):
        segments: list[_Segment] = []
        for level in levels[max(start, 0) :]:
            segments += _split_level(level, segments) if should_split else [replace(level)]
        subjects = _select_subjects(segments)
        if require_repeats and any(item.distinct_count == len(rows) for item in subjects):
            continue
        patterns = {
            pattern + suffix: ", ".join(sorted(set(subject.values))[:3])
            for subject in subjects
            if (pattern := _format_pattern(segments, subject))
        }
        if len(patterns) > 1:
            choices = [f"--pattern '{key}' for {names}" for key, names in patterns.items()]
            raise GaitpipeError(
                f"It is unclear who the subjects are. Give {'; or '.join(choices)}."
            )
        if patterns:
            return next(iter(patterns))
    return None


def get_label_hint(values: Iterable[str]) -> str:
    """Return the label that most of the distinct values suggest by their text, or ""."""
    values = set(values)
    for label, regex in _HINTS.items():
        if _is_majority_match(regex, values):
            return label
    angles = [int(value) for value in values if value.isdecimal() and len(value) <= 3]
    is_regular = any(all(angle % step == 0 for angle in angles) for step in (15, 18))
    is_regular &= len(angles) > 3 or not {0, 90, 180}.isdisjoint(angles)
    return "view" if len(angles) == len(values) > 1 and is_regular and max(angles) <= 360 else ""


def _is_majority_match(regex: str, values: Iterable[str]) -> bool:
    matches = [bool(re.fullmatch(regex, value, re.IGNORECASE)) for value in set(values)]
    return 2 * sum(matches) > len(matches)


def _split_level(level: _Segment, preceding: list[_Segment]) -> list[_Segment]:
    """Split names such as `nm-01` into their parts, if those are separate labels."""
    unsplit = [replace(level)]
    if _is_majority_match(_DATE, level.values):
        return unsplit
    has_date = _is_majority_match(r"[^-]*\d{4}-\d\d-\d\d[^-]*", level.values)
    parts = [re.split(r"([_ ])" if has_date else r"([-_ ])", value) for value in level.values]
    regexes: tuple[str, ...] = ()
    if len(parts[0]) == 1 or len({tuple(part[1::2]) for part in parts}) > 1:
        # The only split that every name may still allow is before a final number.
        suffix = r"([-_ ])(?=[A-Za-z]*\d+$)" if len(parts[0]) > 1 else r"(?<=\D)()(?=\d+$)"
        regexes = (r".+", r"[a-z]*\d+") if len(parts[0]) > 1 else (r".*\D", r"\d+")
        parts = [re.split(suffix, value) for value in level.values]
    if len({tuple(part[1::2]) for part in parts}) > 1 or len(parts[0]) == 1:
        return unsplit
    segments: list[_Segment] = []
    columns = zip(*(part[::2] for part in parts), strict=True)
    for index, (values, separator) in enumerate(zip(columns, ["/", *parts[0][1::2]], strict=True)):
        if segments and segments[-1].distinct_count == 1:
            prefix = segments[-1].values[0] + separator
            joined = _Segment([prefix + value for value in values], segments[-1].separator)
            if joined.hint:  # As in view_090.
                segments[-1] = joined
                continue
        segments.append(_Segment(values, separator, regexes[index] if regexes else ""))
    if segments[0].hint == "condition" and len(segments) == 2:  # As in nm-01.
        segments[1].is_take = _is_majority_match(r"\d\d?", segments[1].values)
        segments[1].is_take &= not _is_majority_match(_SPLIT, segments[0].values)
    varying = [segment for segment in segments if segment.distinct_count > 1]
    if not all(value for segment in segments for value in segment.values) or len(varying) < 2:
        return unsplit
    is_known = any(item.hint or any(map(item.is_equivalent, preceding)) for item in varying)
    is_crossed = level.distinct_count >= 1.5 * max(item.distinct_count for item in varying)
    # The parts of a date or time vary independently too, but they are one label.
    is_numeric = all(item.values[0].isdecimal() for item in varying)
    has_subject = any(
        item.distinct_count > 1 and item.hint in ("", "subject") for item in preceding
    )
    return segments if is_known or (is_crossed and not (is_numeric and has_subject)) else unsplit


def _select_subjects(segments: list[_Segment]) -> list[_Segment]:
    """Return the segments that may be the subject: usually the first to suggest no other label."""
    varying = [
        segment
        for index, segment in enumerate(segments)
        if segment.distinct_count > 1 and not any(map(segment.is_equivalent, segments[:index]))
    ]
    if hinted := [segment for segment in varying if segment.hint == "subject"]:
        return hinted[:1]
    candidates = [segment for segment in varying if not segment.hint]
    if not candidates:  # A constant name can be the only subject.
        return segments[:1] if segments[0].distinct_count == 1 and not segments[0].hint else []
    path_count = len(segments[0].values)
    # A segment that is unique to each sequence is a serial number, if another can be the subject.
    repeated = [item for item in candidates if item.distinct_count < path_count]
    has_alternative = any(not _is_ordinal(item, r"\d\d?") for item in repeated)
    first, *others = repeated if has_alternative else candidates
    is_first_ordinal = _is_ordinal(first, r"\d\d?")
    for other in others:
        index, count = segments.index(other), other.distinct_count
        prefixes = zip(*(item.values for item in segments[: index + 1]), strict=True)
        is_last = len(set(prefixes)) == path_count
        is_shared = other.count_pairs(first) >= 1.5 * count  # Its values recur under several.
        is_take = _is_ordinal(other, r"\d+" if is_last and not is_first_ordinal else r"\d\d?")
        is_plausible = count > first.distinct_count - is_first_ordinal
        if is_plausible and not is_take and (is_shared or not is_last):
            is_certain = is_shared and count > 2 * first.distinct_count
            return [other] if is_certain and (is_first_ordinal or not is_last) else [first, other]
    return [first]


def _is_ordinal(segment: _Segment, number_regex: str) -> bool:
    """Return whether a segment is a few numbers or letters, as takes are."""
    is_few = segment.distinct_count <= _MAX_TAKE_COUNT
    return is_few and _is_majority_match(f"{number_regex}|[a-z]", segment.values)


def _format_pattern(segments: list[_Segment], subject: _Segment) -> str | None:
    """Label every varying segment, or return None if there are more of them than labels."""
    labels = {subject: "subject"}
    unused, unhinted = ["take", "condition", "view"], []
    for index, segment in enumerate(segments):
        if segment is subject or segment.distinct_count == 1:
            continue
        # A directory above the subjects that merely partitions them is no label of a sequence.
        is_group = index < segments.index(subject) and (
            segment.count_pairs(subject) == subject.distinct_count
        )
        if is_group or any(map(segment.is_equivalent, segments[:index])):
            labels[segment] = "_"
        elif segment.hint in unused:
            labels[segment] = unused.pop(unused.index(segment.hint))
        else:
            unhinted.append(segment)
    if len(unhinted) > len(unused):
        return None
    labels |= zip(reversed(unhinted), unused, strict=False)
    pattern = "".join(str(replace(item, label=labels.get(item, ""))) for item in segments)[1:]
    return re.sub(r"^(\{_\}/)+", "", pattern)
