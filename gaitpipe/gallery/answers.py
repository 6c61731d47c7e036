"""The results of a gallery's methods. Their fields are the keys of the commands' JSON."""

from dataclasses import dataclass, field

# Default false accept rates. They agree for a search among five people, which is five comparisons.
IDENTIFY_FAR, VERIFY_FAR = 0.05, 0.01


@dataclass(frozen=True)
class Clip:
    """One enrolled input."""

    id: int
    """What `forget_clip` takes. A gallery never reuses an ID."""
    passes: int
    enrolled_at: str | None
    """The UTC time in ISO 8601; None for a clip that format version 1 stored."""


@dataclass(frozen=True)
class Person:
    """An enrolled person, with the number of their clips and passes."""

    name: str
    clips: int
    passes: int
    enrolled_clips: list[Clip] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, compared with a probe."""

    name: str
    score: float
    """The similarity to the person's nearest clip, from −1 to 1."""
    chance: float
    """The estimated probability that an impostor matches this well: the lowest accepting `far`."""


@dataclass(frozen=True)
class Walker:
    """One of the people in an input. An enrolment leaves the last three fields empty."""

    track: int
    """The ID of the walker's first track, which `enroll` takes as `track`."""
    start_seconds: float
    end_seconds: float
    passes: int
    match: str | None = None
    candidates: list[Candidate] = field(default_factory=list, repr=False)
    explanation: str | None = field(default=None, repr=False)
    """Why `match` is None, where that is known."""


@dataclass(frozen=True, repr=False)
class Enrolment:
    """The outcome of enrolling one input."""

    input: str
    added: bool
    """False if the person already has this footage, or if it is unusable or refused."""
    passes: int = 0
    reason: str | None = None
    """Why the footage is unusable or refused."""
    shared_with: list[str] = field(default_factory=list)
    """Other names that hold the same footage."""
    name: str = ""
    clip: int | None = None
    """The ID under which the person has this footage."""
    conflicts_with: str | None = None
    """The other person whom the footage matches."""
    walkers: list[Walker] = field(default_factory=list)
    """The people in the footage, if it was refused for showing several."""

    def __repr__(self) -> str:
        detail = f"reason={self.reason!r}" if self.reason else f"clip={self.clip}"
        return f"Enrolment({self.input!r}, name={self.name!r}, added={self.added}, {detail})"


@dataclass(frozen=True, repr=False)
class Answer:
    """The outcome of identifying or verifying one input."""

    input: str
    match: str | None
    """None for an unknown walker, for several walkers and for unusable footage."""
    far: float
    """The false accept rate of the decision."""
    candidates: list[Candidate] = field(default_factory=list)
    """Best first. Empty whenever there is a `reason`."""
    reason: str | None = None
    """Why the input has no single answer: it is unusable, or it shows several people."""
    explanation: str | None = None
    """Why the input's one walker is unknown, where that is known."""
    walkers: list[Walker] = field(default_factory=list)
    """The answer for each person in the input, in order of appearance."""

    def __repr__(self) -> str:
        if len(self.walkers) > 1:
            detail = f"walkers={[walker.match for walker in self.walkers]}"
        else:
            detail = f"best={self.candidates[0]}" if self.candidates else f"reason={self.reason!r}"
        return f"Answer({self.input!r}, match={self.match!r}, {detail})"
