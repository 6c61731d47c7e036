"""Estimating the probability that an impostor matches an enrolled clip as well as a probe does.

Two tests share the false accept rate:

- The distance test compares the distance between signatures with that between impostors. It needs
  no other enrolled person, and a change of camera only makes it stricter. In a large gallery it
  ranks the distance among those that the enrolled people get when each plays the impostor.
- The cohort test asks whether the probe favours the candidate over other people who were enrolled
  with the same camera. A change of scene affects them all alike, so it cancels.

The constants describe the shipped model. `benchmarks/identify.py errors` checks them.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitpipe.gallery.signatures import Signatures

# The logarithm of an impostor's signature distance has a t distribution.
IMPOSTOR_DISTANCE = 1.1  # Its median, before a gallery's own people adjust it.
IMPOSTOR_DISTANCE_WEIGHT = 6  # The number of people that this prior counts for.
MIN_IMPOSTOR_DISTANCE = 0.5  # It limits the effect of one person who has two names.
LOG_DISTANCE_SCALE = 0.13
LOG_DISTANCE_DEGREES_OF_FREEDOM = 10
MIN_EMPIRICAL_COUNT, MAX_EMPIRICAL_COUNT = 100, 1000  # People whose ranks replace that model.

# So has Fisher's transformation of an impostor's cosine, after centring on the cohort.
MAX_COHORT_SIZE = 30
DEFAULT_METHOD_SCALE = 0.16  # Its scale with `recommended`, before the cohort adjusts it.
OTHER_METHOD_SCALE = 0.45  # As for an embedding with only five effective dimensions.
SCALE_WEIGHT = 10  # The number of people that this prior counts for.
MAX_COHORT_DEGREES_OF_FREEDOM = 20  # People who look alike keep the tail heavy.
MIN_COHORT_TEST_DIMENSION = 8  # In fewer, an impostor's cosine is often near 1.

DISTANCE_SHARE = 0.7  # The distance test's share of the false accept rate.
MIN_SEARCH_TRIAL_COUNT = 5  # A smaller gallery says little about impostors, so it is as strict.

_INTEGRATION_POINT_COUNT = 500


@dataclass(frozen=True, repr=False)
class Cohort:
    """The people with whom one enrolled clip is compared. Create it with `find_cohort`."""

    clip: int
    members: np.ndarray
    """The nearest clip of each other person who shares the clip's camera, nearest first."""
    impostor_distance: float
    """The estimated median distance of impostors' signatures from the clip's."""

    def compute_distance_tail(self, distance: float) -> float:
        """Return the probability that an impostor's signature is within `distance` of the clip."""
        t = math.log(self.impostor_distance / distance) / LOG_DISTANCE_SCALE
        return compute_student_tail(t, LOG_DISTANCE_DEGREES_OF_FREEDOM)

    def compute_preference_tail(
        self, probe: np.ndarray, embeddings: np.ndarray, prior_scale: float
    ) -> float:
        """Return the probability that an impostor favours the clip as much as `probe` (d,)."""
        members = embeddings[[self.clip, *self.members[:MAX_COHORT_SIZE]]]
        centred = np.vstack([probe, members]).astype(float) - members.mean(axis=0)
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
        scores = np.arctanh(np.clip(centred[1:] @ centred[0], -0.999999, 0.999999))
        size = len(members) - 1
        weight = SCALE_WEIGHT + size - 1
        variance = (SCALE_WEIGHT * prior_scale**2 + size * scores[1:].var()) / weight
        t = scores[0] / math.sqrt(variance)
        return compute_student_tail(t, min(weight, MAX_COHORT_DEGREES_OF_FREEDOM))


@dataclass(frozen=True, repr=False)
class Calibration:
    """The false accept rates of a gallery. Each array has a row per enrolled clip."""

    signatures: Signatures
    person_indices: np.ndarray
    embeddings: np.ndarray
    """The method's embeddings, flattened."""
    is_default_method: bool

    def estimate_chance(
        self, signature: Signatures, embedding: np.ndarray, clip: int, is_search: bool
    ) -> float:
        """Estimate the probability that an impostor matches as well as a probe matches `clip`.

        The impostor may match any enrolled person if `is_search`, and otherwise only the clip's.
        """
        is_compared = is_search | (self.person_indices == self.person_indices[clip])
        # One person's clips are correlated, so they count as the square root of their number.
        trial_count = float(np.sqrt(np.bincount(self.person_indices[is_compared])).sum())
        trial_count = max(trial_count, MIN_SEARCH_TRIAL_COUNT if is_search else 1)
        cohort = find_cohort(clip, self.signatures, self.person_indices)
        distance = signature.compute_distances(self.signatures[clip]).item()
        chance = trial_count * cohort.compute_distance_tail(distance)
        if is_search and len(cohort.members) >= MIN_EMPIRICAL_COUNT:
            chance = self._rank_distance(distance, clip, chance)
        scale = DEFAULT_METHOD_SCALE if self.is_default_method else OTHER_METHOD_SCALE
        if len(cohort.members) and len(embedding) >= MIN_COHORT_TEST_DIMENSION:
            tail = cohort.compute_preference_tail(embedding, self.embeddings, scale)
            # By Bonferroni's inequality, the two tests together keep the rate.
            chance = min(chance / DISTANCE_SHARE, trial_count * tail / (1 - DISTANCE_SHARE))
        return min(chance, 1.0)

    def _rank_distance(self, distance: float, clip: int, modelled_chance: float) -> float:
        """Return the conformal p-value of `distance`, or the model's if it is beyond all ranks."""
        clips, distances = self._impostor_searches
        distances = distances[self.signatures.share_camera(clip)[clips]]
        if len(distances) < MIN_EMPIRICAL_COUNT:
            return modelled_chance
        nearer_count = np.count_nonzero(distances <= distance)
        chance = (1 + nearer_count) / (1 + len(distances))
        return chance if nearer_count else min(chance, modelled_chance)

    @cached_property
    def _impostor_searches(self) -> tuple[np.ndarray, np.ndarray]:
        """One clip each of a sample of people, and its distance to the nearest other person."""
        clips = np.unique(self.person_indices, return_index=True)[1]
        clips = clips[:: math.ceil(len(clips) / MAX_EMPIRICAL_COUNT)]
        distances = self.signatures[clips].compute_distances(self.signatures)
        distances[self.person_indices[clips, None] == self.person_indices] = np.inf
        return clips, distances.min(axis=1)


def find_cohort(
    clip: int, signatures: Signatures, person_indices: np.ndarray, excluded_person: int = -1
) -> Cohort:
    """Find a clip's cohort, and shrink their median distance from it towards the prior."""
    [distances] = signatures[clip].compute_distances(signatures)
    is_member = signatures.share_camera(clip) & (person_indices != person_indices[clip])
    is_member &= person_indices != excluded_person
    order = np.argsort(distances, kind="stable")
    members = select_first_clips(order[is_member[order]], person_indices)
    if not len(members):
        return Cohort(clip, members, IMPOSTOR_DISTANCE)
    middle = members[(len(members) - 1) // 2 : len(members) // 2 + 1]
    median = max(float(distances[middle].mean()), MIN_IMPOSTOR_DISTANCE)
    weight = len(members) / (IMPOSTOR_DISTANCE_WEIGHT + len(members))
    return Cohort(clip, members, median**weight * IMPOSTOR_DISTANCE ** (1 - weight))


def select_first_clips(clips: np.ndarray, person_indices: np.ndarray) -> np.ndarray:
    """Keep only each person's first clip among the indices `clips`."""
    return clips[np.sort(np.unique(person_indices[clips], return_index=True)[1])]


def compute_student_tail(t: float, degrees_of_freedom: int) -> float:
    """Compute P(T ≥ t) for Student's distribution, which importing SciPy would take longer to do.

    With T = √ν tan θ, the density of θ is proportional to cos^(ν−1) θ.
    """
    start = math.atan(t / math.sqrt(degrees_of_freedom))
    width = (math.pi / 2 - start) / _INTEGRATION_POINT_COUNT
    angles = start + width * np.arange(0.5, _INTEGRATION_POINT_COUNT)
    area = (np.cos(angles) ** (degrees_of_freedom - 1)).sum() * width
    log_ratio = math.lgamma(degrees_of_freedom / 2) - math.lgamma((degrees_of_freedom + 1) / 2)
    return min(float(area / (math.sqrt(math.pi) * math.exp(log_ratio))), 1.0)
