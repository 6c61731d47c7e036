"""A bounded record of the paths that were skipped, by reason."""

from collections import Counter

MAX_EXAMPLES = 20


class SkipLog:
    """For each reason, the number of paths and the first `MAX_EXAMPLES` in sorted order."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}

    def add(self, reason: str, paths: list[str]) -> None:
        if paths:
            self.counts[reason] += len(paths)
            self.examples[reason] = sorted(self.examples.get(reason, []) + paths)[:MAX_EXAMPLES]
