"""The `track` command."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitpipe.cli.output import format_count, format_table, print_json, print_lines
from gaitpipe.cli.silhouettes import add_segmenter_argument, add_videos_argument
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.video_errors import VideoError, resolve_input_path

if TYPE_CHECKING:
    from gaitpipe.tracking.results import TrackingResult


def add_commands(subparsers: Any) -> None:
    """Add the `track` command."""
    parser = subparsers.add_parser(
        "track",
        help="track everyone in a video, and say who walked when",
        description="Track everyone in a video, and say who walked when.",
        epilog="The exit status is 1 if no input could be read, and otherwise 0.",
    )
    add_videos_argument(parser)
    parser.add_argument(
        "--gallery", metavar="FILE", help="name the people enrolled in this gallery"
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="write tracks.csv, boxes.txt, annotated.mp4 and timeline.html to DIR/STEM",
    )
    parser.add_argument(
        "--far",
        type=float,
        default=0.05,
        metavar="RATE",
        help="the false accept rate of each track's name (default: %(default)s)",
    )
    parser.add_argument(
        "--top",
        type=int,
        default=5,
        metavar="N",
        help="candidates for each track in the JSON (default: %(default)s)",
    )
    add_segmenter_argument(parser)
    parser.add_argument("--json", action="store_true", help="print only JSON")
    parser.set_defaults(handler=_track_videos)


def _track_videos(options: Namespace) -> None:
    from gaitpipe.silhouettes.batch import expand_inputs, map_inputs, name_outputs
    from gaitpipe.tracking.outputs import TIMELINE_NAME, check_output_directory
    from gaitpipe.tracking.pipeline import open_gallery, track_video

    root = None if options.out is None else Path(options.out).expanduser()
    inputs = expand_inputs(options.videos, exclude=root)
    inputs = list({resolve_input_path(input): input for input in inputs}.values())
    directories = {
        resolve_input_path(input): root / name
        for input, name in zip(inputs, name_outputs(inputs), strict=True)
        if root
    }
    for directory in directories.values():
        check_output_directory(directory)
    gallery = open_gallery(options.gallery, options.far, options.top)
    settings = {"segmenter": options.segmenter, "far": options.far, "top": options.top}
    results = map_inputs(
        lambda path: track_video(path, gallery, directories.get(path), **settings),
        inputs,
        progress=True,
    )
    entries = []
    for input, result in results:
        if isinstance(result, VideoError):
            entries.append({"input": input, "tracks": [], "error": str(result)})
            lines = [f"{input}: unusable. {result}"]
        else:
            result.input = input
            entries.append(result.to_dict())
            lines = _format_result(result)
            if root:
                lines.append(f"  See {directories[resolve_input_path(input)] / TIMELINE_NAME}")
        if not options.json:
            print_lines(*lines)
    if options.json:
        print_json(entries)
    if all("error" in entry for entry in entries):
        raise GaitpipeError("No input could be read.")


def _format_result(result: TrackingResult) -> list[str]:
    from gaitpipe.tracking.results import format_time

    rows = [
        (
            f"  {track.track}",
            f"{format_time(track.start_seconds)} to {format_time(track.end_seconds)}",
            result.get_name(track),
            track.reason or "",
        )
        for track in result.tracks
    ]
    return [f"{result.input}: {format_count(len(rows), 'track')}", *format_table(rows)]
