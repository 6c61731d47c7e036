"""From an input's walkers to ranked candidates, and to a name or none for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.answers import Answer, Candidate, Walker
from gaitpipe.gallery.calibration import (
    select_first_clips,
)
from gaitpipe.gallery.model import GalleryModel, embed_clips
from gaitpipe.gallery.signatures import Passes, Signatures, compute_signatures
from gaitpipe.gallery.walkers import MAX_PASS_COUNT, Footage, PassGroup, merge_groups, number_groups

TIE_RATIO = 1.04  # Two people whose distances differ by less than this factor are not told apart.
NEAR_MISS_FACTOR = 4  # An unknown walker is a near miss if this multiple of `far` would accept.
SHORT_STEP_COUNT = 3
PASS_FAR = 0.01  # The rate at which single passes are named, to detect a change of person.

SEVERAL_WALKERS = "Several people walk in this clip, so no one name describes it."


class Probe(NamedTuple):
    """One walker's embedding (d,) and signature, and its distance and score to each clip."""

    embedding: np.ndarray
    signature: Signatures
    distances: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, repr=False)
class Search:
    """Identification in a gallery at the rate `far` or, given a `claim`, verification of a name."""

    model: GalleryModel
    far: float
    top: int = 1
    claim: str | None = None

    def answer(self, input: str, footage: Footage) -> Answer:
        """Decide on every walker of one input."""
        groups = number_groups([part for group in footage.groups for part in self._split(group)])
        decided = [(group, self._decide_group(group)) for group in groups]
        walkers = self._reconcile(decided)
        if len(walkers) > 1 or footage.is_crowded:
            return Answer(input, None, self.far, reason=SEVERAL_WALKERS, walkers=walkers)
        [walker] = walkers
        return Answer(
            input, walker.match, self.far, walker.candidates, None, walker.explanation, walkers
        )

    def make_probes(self, clips: Sequence[Passes]) -> list[Probe]:
        """Embed clips, and compare them with every enrolled clip."""
        return self.compare(embed_clips(self.model.method, clips), compute_signatures(clips))

    def compare(self, embeddings: np.ndarray, signatures: Signatures) -> list[Probe]:
        """Compare the method's embeddings (n, ...) with every enrolled clip."""
        method = self.model.method
        gallery = self.model.embeddings.reshape(-1, *embeddings.shape[1:])
        distances = np.asarray(method.compare(embeddings, gallery), float)
        if not np.isfinite(distances).all():
            raise GaitpipeError(f"{method!r} gave distances that are not finite.")
        # The distance to the origin is 1 for a cosine distance, so the score is then the cosine.
        with np.errstate(all="ignore"):
            units = np.asarray(method.compare(embeddings, np.zeros_like(embeddings[:1])), float)
        scores = np.clip(1 - distances / np.where(units > 0, units, 1), -1, 1)
        return [
            Probe(embedding.ravel(), signatures[index], distances[index], scores[index])
            for index, embedding in enumerate(embeddings)
        ]

    def decide(self, probe: Probe) -> tuple[str | None, list[Candidate], list[str]]:
        """Return the match, the candidates, and the known causes if there is no match."""
        model = self.model
        clips = np.argsort(probe.distances, kind="stable")
        if self.claim is not None:
            clips = clips[model.person_indices[clips] == model.names.index(self.claim)]
        nearest = select_first_clips(clips, model.person_indices)[: max(self.top, 2)]
        candidates = [self._make_candidate(probe, clip) for clip in nearest]
        best, *others = candidates
        distances = probe.distances[nearest]
        is_tied = (
            others and distances[1] - distances[0] <= (TIE_RATIO - 1) * abs(distances[0]) + 1e-5
        )
        if best.chance <= self.far and not is_tied:
            return best.name, candidates[: self.top], []
        causes = []
        if best.chance <= self.far:
            causes.append(f"{best.name!r} and {others[0].name!r} match almost equally.")
        elif best.chance <= min(NEAR_MISS_FACTOR * self.far, 0.5):
            causes.append(
                f"A near miss: {best.name!r} matches at a false accept rate of {best.chance:.2g}."
            )
        if not probe.signature.share_view(model.signatures)[0, clips].any():
            subject = "Nobody is" if self.claim is None else f"{self.claim!r} is not"
            causes.append(f"{subject} enrolled from this angle.")
        return None, candidates[: self.top], causes

    def _make_candidate(self, probe: Probe, clip: int) -> Candidate:
        model = self.model
        chance = model.calibration.estimate_chance(
            probe.signature, probe.embedding, clip, is_search=self.claim is None
        )
        name = model.names[model.person_indices[clip]]
        return Candidate(name, round(float(probe.scores[clip]), 4), float(f"{chance:.3g}"))

    def _decide_group(self, group: PassGroup) -> Walker:
        if group.reason:
            return group.summarise(explanation=group.reason)
        [probe] = self.make_probes([group.passes[:MAX_PASS_COUNT]])
        match, candidates, causes = self.decide(probe)
        step_count = sum(sequence.step_count for sequence in group.passes)
        if match is None and step_count < SHORT_STEP_COUNT:
            causes.append(f"The walk has only {step_count:.1f} steps. Film at least four.")
        explanation = " ".join(causes) or None
        return group.summarise(match=match, candidates=candidates, explanation=explanation)

    def _split(self, group: PassGroup) -> list[PassGroup]:
        """Split a group whose passes match different enrolled people."""
        if group.reason or len(group.passes) < 2 or len(self.model.names) < 2:
            return [group]
        search = Search(self.model, PASS_FAR)
        parts: dict[str | None, list] = {}
        probes = search.make_probes([[sequence] for sequence in group.passes])
        for sequence, probe in zip(group.passes, probes, strict=True):
            parts.setdefault(search.decide(probe)[0], []).append(sequence)
        return list(map(PassGroup, parts.values())) if len(parts.keys() - {None}) > 1 else [group]

    def _reconcile(self, decided: list[tuple[PassGroup, Walker]]) -> list[Walker]:
        """Merge walkers with the same match. Of concurrent ones, only the best keeps the name."""
        walkers = [walker for _, walker in decided if walker.match is None]
        named: dict[str, tuple[PassGroup, Walker]] = {}
        matches = [pair for pair in decided if pair[1].match is not None]
        for group, walker in sorted(matches, key=lambda pair: -pair[1].candidates[0].score):
            name = walker.candidates[0].name
            if name not in named:
                named[name] = group, walker
            elif group.overlaps(named[name][0]):
                explanation = f"Another walker at the same time matches {name!r} better."
                walkers.append(replace(walker, match=None, explanation=explanation))
            else:
                merged, best = merge_groups([named[name][0], group]), named[name][1]
                named[name] = merged, merged.summarise(match=name, candidates=best.candidates)
        walkers += [walker for _, walker in named.values()]
        return sorted(walkers, key=lambda walker: (walker.start_seconds, walker.track))
