"""Assigning files to sequences, by a dataset's patterns or its manifest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

from gaitpipe.datasets.index.entries import FileGroup
from gaitpipe.datasets.patterns import Pattern
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.io.directory_scan import DirectoryRecord, FileRecord, format_path, normalise_name
from gaitpipe.io.skip_log import SkipLog

REASON_NO_PATTERN = "fits no pattern"
REASON_NO_ROW = "not in the manifest"


class PatternLabeller:
    """Labels each file by the first pattern that matches it.

    Parameters
    ----------
    patterns : sequence of Pattern
    unlabelled : sequence of Pattern
        Patterns of files whose subjects are withheld. These are skipped.
    subject_pairs : mapping of str to str
        The new name of each subject of a `paired` pattern.
    """

    def __init__(
        self,
        patterns: Sequence[Pattern],
        unlabelled: Sequence[Pattern],
        subject_pairs: Mapping[str, str],
    ) -> None:
        self._patterns, self._unlabelled, self._subject_pairs = patterns, unlabelled, subject_pairs

    def label_files(self, directory: DirectoryRecord, skip_log: SkipLog) -> Iterator[FileGroup]:
        path, unmatched = directory
        for pattern in self._patterns:
            groups, unmatched = _match_pattern(pattern, path, unmatched)
            for group in groups:
                if not pattern.paired:
                    yield group
                elif subject := self._subject_pairs.get(group.id.subject):
                    yield group._replace(id=group.id._replace(subject=subject))
                else:
                    skip_files(skip_log, "not in subject_pairs", path, group.files)
            if not unmatched:
                return
        for pattern in self._unlabelled:
            groups, unmatched = _match_pattern(pattern, path, unmatched)
            for group in groups:
                skip_files(skip_log, "its subject is withheld by the publisher", path, group.files)
        skip_files(skip_log, REASON_NO_PATTERN, path, unmatched)


class ManifestLabeller:
    """Labels each file by the longest row that ends its path or its directory's path."""

    def __init__(self, manifest: Mapping[str, SequenceId]) -> None:
        self._manifest = manifest
        self._prefixes_by_row: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)

    def label_files(self, directory: DirectoryRecord, skip_log: SkipLog) -> Iterator[FileGroup]:
        parts = directory.path.split("/") if directory.path else []
        suffixes = ["/".join(parts[start:]) for start in range(len(parts) + 1)]
        # Each match is a row, and the number of leading directories that the row leaves out.
        directory_match = next(
            ((row, start) for start, row in enumerate(suffixes) if row in self._manifest), None
        )
        files_by_match = defaultdict(list)
        for file in directory.files:
            name = normalise_name(file.name)
            rows = (f"{suffix}/{name}" if suffix else name for suffix in suffixes)
            matches = ((row, start) for start, row in enumerate(rows) if row in self._manifest)
            files_by_match[next(matches, directory_match)].append(file)
        for match, files in files_by_match.items():
            if match is None:
                skip_files(skip_log, REASON_NO_ROW, directory.path, files)
                continue
            row, start = match
            self._prefixes_by_row[row][directory.path] = tuple(parts[:start])
            yield FileGroup(self._manifest[row], directory.path, files, [], directory.path)

    def list_unused_rows(self) -> list[str]:
        """Return the paths of the rows that have matched no file."""
        return sorted(self._manifest.keys() - self._prefixes_by_row.keys())

    def find_shadowed_groups(self) -> set[tuple[SequenceId, str]]:
        """Return the id and directory of each match that lies below another match of its row.

        For the row `clip1`, `rejected/clip1` is shadowed by `clip1`.
        """
        shadowed = set()
        for row, prefixes in self._prefixes_by_row.items():
            distinct = set(prefixes.values())
            for directory, prefix in prefixes.items():
                if any(prefix[:length] in distinct for length in range(len(prefix))):
                    shadowed.add((self._manifest[row], directory))
        return shadowed


def skip_files(skip_log: SkipLog, reason: str, directory: str, files: list[FileRecord]) -> None:
    """Record that some files of a directory are skipped."""
    skip_log.add(reason, [format_path(directory, file) for file in files])


def _match_pattern(
    pattern: Pattern, directory: str, files: list[FileRecord]
) -> tuple[list[FileGroup], list[FileRecord]]:
    """Return the groups of the files that match, and the other files."""
    sequence_directory = directory.rsplit("/", pattern.frame_depth)[0]
    groups: dict[SequenceId, FileGroup] = {}
    remaining, unmatched = iter(files), []
    for match, run in groupby(pattern.match_files(directory, [file.name for file in files])):
        run_files = list(islice(remaining, len(list(run))))
        if match is None:
            unmatched += run_files
            continue
        id, number = match
        if id not in groups:
            groups[id] = FileGroup(id, directory, [], [], sequence_directory)
        groups[id].files.extend(run_files)
        groups[id].numbers.extend([int(number)] * len(run_files) if number else ())
    return list(groups.values()), unmatched
