"""The gallery's commands: enroll, identify, verify, list, rename and forget."""

import sys
from argparse import Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from gaitpipe.cli.output import format_count, print_json, print_lines
from gaitpipe.cli.silhouettes import add_segmenter_argument
from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery import Answer, Candidate, Enrolment, Gallery, Person
from gaitpipe.gallery.answers import IDENTIFY_FAR, VERIFY_FAR

_INPUT_HELP = "a video, or a directory of frames or masks"
_BATCH_HELP = f"{_INPUT_HELP}, or a directory of those"
_ANSWER_EPILOG = """\
answers:
  score   the similarity to the person's nearest clip, from -1 to 1
  chance  the estimated probability that somebody who is not enrolled matches this
          well; the best candidate is named if it is at most --far

exit status:
  0  every input got an answer, even "unknown", "rejected" or "unusable"
  1  the gallery, the name or an input does not exist, or the gallery is damaged
  2  invalid arguments
"""
_ENROLL_EPILOG = """\
An input is refused if it shows several people, or if it matches another person.

exit status:
  0  at least one input was added or was already enrolled
  1  every input was unusable or refused, or a path or the name is invalid
  2  invalid arguments
"""


def add_commands(subparsers: Any) -> None:
    """Add the gallery's commands."""

    def add_command(name: str, handler: Callable[[Namespace], None], epilog: str = "") -> Any:
        description = handler.__doc__ or "."
        parser = subparsers.add_parser(
            name,
            help=description[0].lower() + description[1:-1],
            description=description,
            epilog=epilog,
            formatter_class=RawDescriptionHelpFormatter,
        )
        parser.add_argument("gallery", metavar="GALLERY", help="the gallery's file")
        parser.set_defaults(handler=handler)
        return parser

    enroll = add_command("enroll", _enroll_inputs, _ENROLL_EPILOG)
    enroll.add_argument(
        "name", metavar="NAME", help="the person; without INPUT, a directory like people/NAME/*.mp4"
    )
    enroll.add_argument("inputs", metavar="INPUT", nargs="*", help=_BATCH_HELP)
    enroll.add_argument("--track", type=int, metavar="N", help="the walker to enrol, of several")
    enroll.add_argument("--force", action="store_true", help="enrol a clip despite its gait")

    identify = add_command("identify", _identify_inputs, _ANSWER_EPILOG)
    identify.add_argument("inputs", metavar="INPUT", nargs="+", help=_BATCH_HELP)
    identify.add_argument(
        "--top", type=int, default=5, metavar="N", help="candidates to list (default: %(default)s)"
    )

    verify = add_command("verify", _verify_input, _ANSWER_EPILOG)
    verify.add_argument("name", metavar="NAME", help="the claimed person")
    verify.add_argument("input", metavar="INPUT", help=_INPUT_HELP)

    list_parser = add_command("list", _list_people)

    rename = add_command("rename", _rename_person)
    rename.add_argument("name", metavar="NAME", help="the current name")
    rename.add_argument("new_name", metavar="NEW_NAME", help="the new name")
    rename.add_argument("--force", action="store_true", help="merge into an enrolled NEW_NAME")

    forget = add_command("forget", _forget_people)
    forget.add_argument("names", metavar="NAME", nargs="+", help="the person")
    forget.add_argument("--clip", type=int, metavar="ID", help="only this clip; `list` shows IDs")
    forget.add_argument("--force", action="store_true", help="keep a name that looks like NAME")

    for parser, far in (identify, IDENTIFY_FAR), (verify, VERIFY_FAR):
        parser.add_argument(
            "--far",
            type=float,
            default=far,
            metavar="RATE",
            help="the fraction of impostors that may be accepted (default: %(default)s)",
        )
    for parser in enroll, identify, verify:
        parser.add_argument(
            "--method",
            help="a method's name or import path, or a saved model; enroll stores it in the "
            "gallery (default: the stored method, or recommended)",
        )
        add_segmenter_argument(parser)
    for parser in enroll, identify, verify, list_parser:
        parser.add_argument("--json", action="store_true", help="print only JSON")


def _enroll_inputs(options: Namespace) -> None:
    """Add footage of people to a gallery, which is created if necessary."""
    gallery = _make_gallery(options)
    if options.inputs or options.track is not None:
        results = gallery.enroll(
            options.name, *options.inputs, track=options.track, force=options.force
        )
    else:
        results = gallery.enroll_many(options.name, options.force)
    _print_results(results, _format_enrolment, options.json)
    if all(result.reason for result in results):
        raise GaitpipeError("No input was usable, so nothing was enrolled.")


def _identify_inputs(options: Namespace) -> None:
    """Say who walks in each input, or that they are unknown."""
    gallery = _make_gallery(options)
    answers = gallery.iterate_answers(*options.inputs, far=options.far, top=options.top)
    _print_results(answers, partial(_format_answer, refusal="unknown"), options.json)


def _verify_input(options: Namespace) -> None:
    """Say whether an input shows the named person."""
    answer = _make_gallery(options).verify(options.name, options.input, options.far)
    _print_results([answer], partial(_format_answer, refusal="rejected"), options.json)


def _list_people(options: Namespace) -> None:
    """List the people in a gallery, and their clips."""
    _print_results(Gallery(options.gallery).people(), _format_person, options.json)


def _rename_person(options: Namespace) -> None:
    """Rename a person in a gallery."""
    Gallery(options.gallery).rename(options.name, options.new_name, options.force)
    print_lines(f"Renamed {options.name} to {options.new_name}.")


def _forget_people(options: Namespace) -> None:
    """Erase a person, or one clip, from a gallery and from its model."""
    gallery = Gallery(options.gallery)
    if options.clip is None:
        gallery.forget(*options.names, force=options.force)
        print_lines(*(f"Forgot {name}." for name in options.names))
    elif len(options.names) == 1:
        gallery.forget_clip(options.names[0], options.clip)
        print_lines(f"Forgot clip {options.clip} of {options.names[0]}.")
    else:
        raise GaitpipeError(f"--clip needs exactly one name; got {len(options.names)}.")


def _make_gallery(options: Namespace) -> Gallery:
    return Gallery(options.gallery, options.segmenter, options.method, progress=True)


def _print_results(
    results: Iterable[Any], format_result: Callable[[Any], Iterable[str]], as_json: bool
) -> None:
    if as_json:
        print_json([asdict(result) for result in results])
        return
    for result in results:
        print_lines(*format_result(result))
        sys.stdout.flush()


def _format_enrolment(result: Enrolment) -> Iterator[str]:
    if result.reason:
        verdict = "refused" if result.walkers or result.conflicts_with else "unusable"
        yield f"{result.input}: {verdict}. {result.reason}"
        return
    passes = format_count(result.passes, "pass", "passes")
    outcome = f"added {passes}" if result.added else "already enrolled"
    shared = f" It is also enrolled as {result.shared_with[0]}." if result.shared_with else ""
    yield f"{result.input}: {outcome}. It is clip {result.clip} of {result.name}.{shared}"


def _format_answer(answer: Answer, refusal: str) -> Iterator[str]:
    if not answer.walkers:
        yield f"{answer.input}: unusable. {answer.reason}"
        return
    if answer.reason:
        yield f"{answer.input}: several people"
    indent = "  " if answer.reason else ""
    for walker in answer.walkers:
        span = f"track {walker.track}, {walker.start_seconds:.1f} to {walker.end_seconds:.1f} s"
        subject = f"  {span}" if answer.reason else answer.input
        verdict = refusal if walker.match is None else f"match: {walker.match}"
        yield f"{subject}: {verdict} (false accept rate {answer.far:g})"
        if walker.explanation:
            yield f"{indent}  {walker.explanation}"
        for rank, candidate in enumerate(walker.candidates, 1):
            yield f"{indent}  {rank}. {_format_candidate(candidate)}"


def _format_candidate(candidate: Candidate) -> str:
    return f"score {candidate.score:6.3f}  chance {candidate.chance:<7.2g}  {candidate.name}"


def _format_person(person: Person) -> Iterator[str]:
    """One line for each person, so that scripts can split it at tabs."""
    clips = format_count(person.clips, "clip")
    passes = format_count(person.passes, "pass", "passes")
    details = (
        f"clip {clip.id} ({format_count(clip.passes, 'pass', 'passes')}"
        + (f", {clip.enrolled_at[:16].replace('T', ' ')} UTC)" if clip.enrolled_at else ")")
        for clip in person.enrolled_clips
    )
    yield f"{person.name}\t{clips}, {passes}\t{'; '.join(details)}"
