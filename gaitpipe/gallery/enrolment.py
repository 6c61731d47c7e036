"""Adding clips to a gallery, and refusing those that would mix two people."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpipe.gallery.answers import Enrolment, Walker
from gaitpipe.gallery.calibration import find_cohort
from gaitpipe.gallery.database import ClipRecord, Database
from gaitpipe.gallery.model import load_signatures
from gaitpipe.gallery.signatures import Passes, Signatures, compute_signatures
from gaitpipe.gallery.walkers import MAX_PASS_COUNT, Footage, load_footage, merge_groups
from gaitpipe.silhouettes.serialisation import serialise_sequences

# The probability that building a gallery of any size refuses one of its clips by chance, roughly.
FALSE_CONFLICT_RATE = 0.02


class PreparedClip(NamedTuple):
    """One walker's passes, ready to be stored."""

    digest: str
    pass_count: int
    content: bytes
    signature: Signatures


class Refusal(NamedTuple):
    """Why an input gives no clip."""

    reason: str
    walkers: Sequence[Walker] = ()


def prepare_clip(
    path: Path, segmenter: str, track: int | None, force: bool
) -> PreparedClip | Refusal:
    """Load an input's one walker, or the walker of `track`. See `Gallery.enroll`."""
    passes = _select_passes(load_footage(path, segmenter), track, force)
    return passes if isinstance(passes, Refusal) else pack_clip(passes)


def pack_clip(passes: Passes) -> PreparedClip:
    """Serialise one walker's passes, and compute their digest and their signature."""
    passes = passes[:MAX_PASS_COUNT]
    digest = hashlib.sha256(b"".join(sequence.words.tobytes() for sequence in passes)).hexdigest()
    signature = compute_signatures([passes])
    return PreparedClip(digest, len(passes), serialise_sequences(passes), signature)


def add_clips(
    database: Database, entries: Sequence[tuple[str, str, PreparedClip]], force: bool
) -> list[Enrolment]:
    """Store each (input, name, clip) that is new and, unless `force`, matches nobody else."""
    holders: dict[str, dict[str, int | None]] = {}
    for record in database.clips.values():
        holders.setdefault(record.digest, {})[record.name] = record.id
    new_clips = {
        (name, clip.digest): clip
        for _, name, clip in entries
        if name not in holders.get(clip.digest, ())
    }
    conflicts = _find_conflicts(database, new_clips) if new_clips else {}
    results = []
    for input, name, clip in entries:
        ids, conflict = holders.setdefault(clip.digest, {}), conflicts.get((name, clip.digest))
        result = Enrolment(input, False, clip.pass_count, None, sorted(ids.keys() - {name}), name)
        if conflict and not force:
            reason = f"It matches {conflict!r}. If it shows {name!r}, enrol it with --force."
            result = replace(result, reason=reason)
        elif name not in ids:
            ids[name] = database.add_clip(name, clip.digest, clip.pass_count, clip.content).id
            result = replace(result, added=True)
        results.append(replace(result, clip=ids.get(name), conflicts_with=conflict))
    return results


def _select_passes(footage: Footage, track: int | None, force: bool) -> Passes | Refusal:
    groups = footage.groups
    walkers = [group.summarise(explanation=group.reason) for group in groups]
    listing = "; ".join(
        f"track {walker.track} from {walker.start_seconds:.1f} to {walker.end_seconds:.1f} s"
        for walker in walkers
    )
    if track is not None:
        for group in groups:
            if any(sequence.track_id == track for sequence in group.passes):
                return Refusal(group.reason) if group.reason else group.passes
        return Refusal(f"No walker has track {track}. It shows {listing}.", walkers)
    are_together = footage.is_crowded or any(
        group.overlaps(other) for index, group in enumerate(groups) for other in groups[:index]
    )
    if not are_together and (force or len(groups) == 1):
        return merge_groups(groups).passes
    remedy = "." if are_together else ", or use --force if they are one person."
    return Refusal(
        f"Several people walk in this clip: {listing}. Choose one with --track{remedy}", walkers
    )


def _find_conflicts(
    database: Database, new_clips: dict[tuple[str, str], PreparedClip]
) -> dict[tuple[str, str], str]:
    """Map each (name, digest) that matches another person's clip, stored or new, to that person."""
    stored: list[ClipRecord] = list(database.clips.values())
    rows = [clip.signature.rows for clip in new_clips.values()]
    signatures = Signatures(
        np.vstack([load_signatures(database, stored).rows, *rows] if stored else rows)
    )
    keys = [(clip.name, clip.digest) for clip in stored] + list(new_clips)
    names, digests = np.array(keys, object).T
    people, person_indices = np.unique(names, return_inverse=True)
    is_stored = np.arange(len(keys)) < len(stored)
    conflicts = {}
    for index in range(len(stored), len(keys)):
        [distances] = signatures[index].compute_distances(signatures)
        distances[index] = np.inf
        is_genuine = person_indices == person_indices[index]
        if is_genuine.all():
            break
        rival = int(np.where(is_genuine, np.inf, distances).argmin())
        # New clips cannot vouch for each other against a stored one: all may be misnamed.
        is_witness = is_genuine & (is_stored | ~is_stored[rival])
        genuine_distance = distances[is_witness].min(initial=2)
        # The n-th person is compared with n others, and the rates of all n enrolments add up. A
        # clip that also fails to match its own person's clip from that camera needs less evidence.
        is_contradicted = (is_witness & is_stored & signatures.share_camera(index)).any()
        rate = FALSE_CONFLICT_RATE / len(people) ** (1 if is_contradicted else 2)
        cohort = find_cohort(rival, signatures, person_indices, person_indices[index])
        compute_tail = cohort.compute_distance_tail
        is_match = compute_tail(distances[rival]) <= rate < compute_tail(genuine_distance)
        if is_match or digests[rival] == digests[index]:
            conflicts[keys[index]] = names[rival]
    return conflicts
