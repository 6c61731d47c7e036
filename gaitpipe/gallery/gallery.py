"""The `Gallery` class.

Methods import NumPy only when they need it, so that the others, and argument errors, are fast.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.gallery.answers import IDENTIFY_FAR, VERIFY_FAR, Answer, Clip, Enrolment, Person
from gaitpipe.gallery.connection import open_database
from gaitpipe.gallery.database import Database, StaleDataError
from gaitpipe.gallery.names import describe_name, find_confusable_names, validate_name
from gaitpipe.io.video_errors import VideoError, resolve_input_path

if TYPE_CHECKING:
    from gaitpipe.gallery.decisions import Search
    from gaitpipe.methods.base import Method
    from gaitpipe.silhouettes.sequence import SilhouetteSequence

type Input = str | os.PathLike[str]


class Gallery:
    """The people enrolled in one file.

    An input is a video, a directory of frames or masks, or a directory of those. Each call opens
    the file anew, so any number of processes can share it.

    Parameters
    ----------
    path : path
        The gallery's file. The first enrolment creates it.
    segmenter : {"person", "background"}
        How a camera's frames become masks.
    method : str, path or Method, optional
        What ranks the candidates: a method's name or import path, a saved model's file, or an
        instance. A fitted method is used as it is, and any other is fitted on the enrolled people.
        Enrolling stores it in the gallery. The default is the stored method, or `recommended`.
    progress : bool
        Whether batches show a progress bar on a terminal.
    """

    def __init__(
        self,
        path: Input,
        segmenter: str = "person",
        method: Method | Input | None = None,
        progress: bool = False,
    ) -> None:
        self.path = Path(path).expanduser()
        self.segmenter, self.method, self.progress = segmenter, method, progress

    def __repr__(self) -> str:
        method = "" if self.method is None else f", method={self.method!r}"
        return f"Gallery({str(self.path)!r}{method})"

    def enroll(
        self, name: str, *inputs: Input, track: int | None = None, force: bool = False
    ) -> list[Enrolment]:
        """Add inputs to a person, in one transaction.

        An input that is unusable, shows several people or matches another person is left out, and
        its result has a `reason`.

        Parameters
        ----------
        name : str
            It must not look like another enrolled name.
        *inputs : path
        track : int, optional
            The walker to enrol from a single input that shows several.
        force : bool
            Enrol an input although it matches another person, or although passes that follow each
            other seem to show different people.

        Returns
        -------
        list of Enrolment
            One for each input, after directories of clips are expanded.
        """
        return self._enroll({name: inputs}, track, force)

    def enroll_many(
        self, people: Mapping[str, Sequence[Input]] | Input, force: bool = False
    ) -> list[Enrolment]:
        """Enrol several people as `enroll` does, with one fit for all.

        `people` maps names to inputs, or is a directory with a subdirectory for each name.
        """
        return self._enroll(
            people if isinstance(people, Mapping) else _list_people(people), None, force
        )

    def identify(self, *inputs: Input, far: float = IDENTIFY_FAR, top: int = 5) -> list[Answer]:
        """Name each walker in each input, or answer that they are unknown.

        Parameters
        ----------
        *inputs : path
        far : float
            The fraction of impostors that may be given a name, whatever the gallery's size.
        top : int
            The number of candidates for each walker.

        Returns
        -------
        list of Answer
            One for each input, after directories of clips are expanded.
        """
        return list(self.iterate_answers(*inputs, far=far, top=top))

    def iterate_answers(
        self, *inputs: Input, far: float = IDENTIFY_FAR, top: int = 5
    ) -> Iterator[Answer]:
        """Yield the answers of `identify` in order, each as soon as it is ready."""
        from gaitpipe.silhouettes.batch import expand_inputs

        expanded = expand_inputs(inputs)
        return self._answer_inputs(self._prepare_search(far, top), expanded)

    def identify_sequences(
        self, clips: Sequence[Sequence[SilhouetteSequence]], far: float = IDENTIFY_FAR, top: int = 5
    ) -> list[Answer]:
        """Answer as `identify` does for clips in memory, each a non-empty list of passes."""
        search = self._prepare_search(far, top)
        from gaitpipe.gallery.walkers import Footage, group_passes

        answers = []
        for passes in clips:
            try:
                answers.append(search.answer("", Footage(group_passes(passes))))
            except VideoError as error:
                answers.append(Answer("", None, far, reason=str(error)))
        return answers

    def verify(self, name: str, input: Input, far: float = VERIFY_FAR) -> Answer:
        """Decide whether an input shows a person. `far` is the fraction of impostors accepted."""
        resolve_input_path(input)
        search = self._prepare_search(far, 1, validate_name(name))
        [answer] = self._answer_inputs(search, [os.fspath(input)])
        return answer

    def people(self) -> list[Person]:
        """List the enrolled people and their clips, by name."""
        clips: dict[str, list[Clip]] = {}
        with open_database(self.path, "read") as database:
            for record in database.clips.values():
                clip = Clip(record.id, record.pass_count, record.enrolled_at)
                clips.setdefault(record.name, []).append(clip)
        return [
            Person(name, len(clips[name]), sum(clip.passes for clip in clips[name]), clips[name])
            for name in sorted(clips)
        ]

    def forget(self, name: str, *other_names: str, force: bool = False) -> None:
        """Erase people's names and silhouettes, and any model that was fitted on them.

        A gallery from format version 1 may hold spellings that look alike, such as "Alice" and
        "alice". All of them must be given, unless `force` says that they are different people.
        """
        names = set(map(validate_name, (name, *other_names)))
        with open_database(self.path, "erase") as database:
            for name in sorted(names):
                _require_name(database, name)
                if not force and (others := find_confusable_names(name, database.names - names)):
                    raise GaitpipeError(
                        f"{describe_name(others[0])} is enrolled too, and looks like {name!r}. "
                        "Give both names to forget both, or use --force to forget only this one."
                    )
            for clip in [clip for clip in database.clips.values() if clip.name in names]:
                database.delete_clip(clip)
            database.write_catalogue()

    def forget_clip(self, name: str, clip: int) -> None:
        """Erase one of a person's clips, by the ID that `people` and `enroll` give."""
        name = validate_name(name)
        with open_database(self.path, "erase") as database:
            _require_name(database, name)
            ids = [record.id for record in database.clips.values() if record.name == name]
            if clip not in ids:
                listing = ", ".join(map(str, ids))
                raise GaitpipeError(f"{name!r} has no clip {clip!r}. Their clips are {listing}.")
            database.delete_clip(database.clips[clip])
            database.write_catalogue()

    def rename(self, name: str, new_name: str, force: bool = False) -> None:
        """Rename a person. With `force`, `new_name` may be enrolled, and the two are merged."""
        name, new_name = validate_name(name), validate_name(new_name)
        with open_database(self.path, "erase") as database:
            _require_name(database, name)
            other_names = database.names - {name}
            if new_name in other_names and not force:
                raise GaitpipeError(
                    f"{new_name!r} is already enrolled. Use --force to merge {name!r} into them."
                )
            _check_spellings([new_name], other_names)
            clips = list(database.clips.values())
            digests = {clip.digest for clip in clips if clip.name == new_name != name}
            for clip in clips:
                if clip.name == name and clip.digest in digests:
                    database.delete_clip(clip)
                elif clip.name == name:
                    database.rename_clip(clip, new_name)
            database.write_catalogue()

    def _enroll(
        self, people: Mapping[str, Sequence[Input]], track: int | None, force: bool
    ) -> list[Enrolment]:
        from gaitpipe.silhouettes.batch import expand_inputs, map_inputs

        names, inputs = [], []
        for name, paths in people.items():
            expanded = expand_inputs([paths] if isinstance(paths, str | os.PathLike) else paths)
            names += [validate_name(name)] * len(expanded)
            inputs += expanded
        if track is not None and len(inputs) != 1:
            raise GaitpipeError(f"track needs exactly one input; got {len(inputs)}.")
        _check_spellings(names, self._read_names_for_enrolment())
        method_content = self._serialise_method()
        from gaitpipe.gallery.enrolment import PreparedClip, Refusal, add_clips, prepare_clip

        # Inputs are read before the gallery is locked, so that no other process waits for them.
        prepare = partial(prepare_clip, segmenter=self.segmenter, track=track, force=force)
        results, entries = {}, {}
        for index, (input, clip) in enumerate(map_inputs(prepare, inputs, self.progress)):
            if isinstance(clip, PreparedClip):
                entries[index] = input, names[index], clip
            else:
                reason, walkers = Refusal(str(clip)) if isinstance(clip, VideoError) else clip
                results[index] = Enrolment(
                    input, False, reason=reason, name=names[index], walkers=list(walkers)
                )
        if entries:
            with open_database(self.path, "create") as database:
                _check_spellings(names, database.names)
                added = add_clips(database, list(entries.values()), force)
                results |= zip(entries, added, strict=True)
                if not all(result.reason for result in added):
                    _finish_enrolment(database, method_content)
        return [results[index] for index in range(len(inputs))]

    def _read_names_for_enrolment(self) -> set[str]:
        """Return the enrolled names, and refuse a file that cannot take more."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return set()
        with open_database(self.path, "create") as database:
            return database.names

    def _serialise_method(self) -> bytes | None:
        if self.method is None:
            return None
        from gaitpipe.gallery.model import resolve_method

        return resolve_method(self.method)

    def _prepare_search(self, far: float, top: int, claim: str | None = None) -> Search:
        if not 0 < far < 1:
            raise GaitpipeError(f"far is {far!r}. It must lie between 0 and 1, such as 0.01.")
        if top < 1:
            raise GaitpipeError(f"top is {top!r}. It must be at least 1.")

        def load_search(database: Database) -> Search:
            _require_name(database, claim)
            from gaitpipe.gallery.decisions import Search
            from gaitpipe.gallery.model import load_gallery_model

            return Search(load_gallery_model(database, self._serialise_method()), far, top, claim)

        with suppress(StaleDataError), open_database(self.path, "read") as database:
            return load_search(database)
        with open_database(self.path, "refresh") as database:
            return load_search(database)

    def _answer_inputs(self, search: Search, inputs: Sequence[str]) -> Iterator[Answer]:
        from gaitpipe.gallery.walkers import load_footage
        from gaitpipe.silhouettes.batch import map_inputs

        load = partial(load_footage, segmenter=self.segmenter)
        for input, footage in map_inputs(load, inputs, self.progress):
            if isinstance(footage, VideoError):
                yield Answer(input, None, search.far, reason=str(footage))
            else:
                yield search.answer(input, footage)


def _finish_enrolment(database: Database, method_content: bytes | None) -> None:
    from gaitpipe.gallery.model import load_gallery_model

    if method_content:
        database.write_method(method_content)
    database.write_catalogue()
    try:
        load_gallery_model(database)
    except UnsupportedDataError:
        # A method such as gei-lda cannot be fitted until a second person is enrolled.
        if len(database.names) > 1:
            raise


def _list_people(directory: Input) -> dict[str, list[Path]]:
    """Map the name of each subdirectory to that subdirectory."""
    from gaitpipe.io.directory_scan import is_metadata_file
    from gaitpipe.silhouettes.batch import expand_inputs

    remedy = "Give a name and its inputs, or a directory laid out as people/NAME/*.mp4."
    root = Path(directory).expanduser()
    if not root.is_dir():
        raise GaitpipeError(f"{os.fspath(directory)!r} is not a directory. {remedy}")
    clips = [Path(input) for input in expand_inputs([root])]
    if stray := [
        clip for clip in clips if clip == root or (clip.parent == root and clip.is_file())
    ]:
        raise GaitpipeError(f"{stray[0]} is not in a person's subdirectory. {remedy}")
    return {
        path.name: [path]
        for path in sorted(root.iterdir())
        if path.is_dir() and not path.name.startswith(".") and not is_metadata_file(path.name)
    }


def _check_spellings(names: Iterable[str], enrolled_names: set[str]) -> None:
    """Refuse a new name that looks like an enrolled name or like another new one."""
    known_names = set(enrolled_names)
    for name in names:
        if name not in known_names and (others := find_confusable_names(name, known_names)):
            raise GaitpipeError(
                f"The name {describe_name(name)} looks like {describe_name(others[0])}. Use that "
                "spelling for the same person, or a distinct name for another."
            )
        known_names.add(name)


def _require_name(database: Database, name: str | None) -> None:
    """Refuse a gallery that is empty, or that lacks `name`."""
    names = database.names
    if not names:
        raise GaitpipeError("The gallery is empty. Enrol somebody first.")
    if name is not None and name not in names:
        nearest = find_confusable_names(name, names) or get_close_matches(name, names, n=1)
        hint = f"Did you mean {describe_name(nearest[0])}?" if nearest else "See `gaitpipe list`."
        raise GaitpipeError(f"{name!r} is not enrolled. {hint}")
