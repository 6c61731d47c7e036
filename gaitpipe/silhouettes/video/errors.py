"""Why detections are in no pass, and the error for an input without one."""

from collections import Counter

from gaitpipe.io.video_errors import VideoError

REASON_CROWDED = "too close to another person"
REASON_PARTIAL = "partly outside the picture"
REASON_STATIONARY = "standing or turning"
REASON_TOO_SHORT = "in a walk that is too short"

MULTIPLE_WALKERS_MESSAGE = "Several people walk in view. Film one at a time."
MESSAGES = {
    REASON_CROWDED: MULTIPLE_WALKERS_MESSAGE,
    REASON_PARTIAL: "The walker is partly outside the picture. Film them from head to foot.",
    REASON_STATIONARY: "The person stands or turns. Film them walking in a straight line.",
    REASON_TOO_SHORT: "The walk is too short. Film at least four steps.",
}


class NoPassError(VideoError):
    """An input is readable, but holds no pass."""


def make_no_pass_error(skipped: Counter[str]) -> NoPassError:
    """Make the error for an input without a pass, from its counts of skipped detections."""
    if not skipped.total():
        return NoPassError("Nobody is in view. Film the walker from head to foot, in good light.")
    reason = REASON_CROWDED if skipped[REASON_CROWDED] else skipped.most_common(1)[0][0]
    return NoPassError(MESSAGES[reason])
