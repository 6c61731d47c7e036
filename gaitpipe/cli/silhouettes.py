"""The `silhouettes` command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gaitpipe.cli.output import print_lines
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.video_errors import VideoError, resolve_input_path


def add_commands(subparsers: Any) -> None:
    """Add the `silhouettes` command."""
    summary = "write the masks of each pass in a video, and a contact sheet"
    parser = subparsers.add_parser(
        "silhouettes", help=summary, description=f"{summary.capitalize()}."
    )
    add_videos_argument(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        help="the output directory; in a batch, each video gets a subdirectory",
    )
    add_segmenter_argument(parser)
    parser.set_defaults(handler=_export_videos)


def add_videos_argument(parser: ArgumentParser) -> None:
    """Add the positional `VIDEO` arguments."""
    parser.add_argument(
        "videos",
        metavar="VIDEO",
        nargs="+",
        help="a video, a directory of frames, or a directory of videos",
    )


def add_segmenter_argument(parser: ArgumentParser) -> None:
    """Add the `--segmenter` option."""
    parser.add_argument(
        "--segmenter",
        choices=("person", "background"),
        default="person",
        help="a pretrained network (the default), or subtraction of a fixed background",
    )


def _export_videos(options: Namespace) -> None:
    from gaitpipe.silhouettes.batch import expand_inputs, map_inputs, name_outputs
    from gaitpipe.silhouettes.video.export import export_silhouettes, format_pass

    root = Path(options.out).expanduser()
    inputs = list(dict.fromkeys(expand_inputs(options.videos, exclude=root)))
    is_batch = inputs != options.videos or len(inputs) > 1
    directories = {
        resolve_input_path(input): root / name if is_batch else root
        for input, name in zip(inputs, name_outputs(inputs), strict=True)
    }

    def export_video(path: Path) -> dict[str, Any]:
        try:
            return export_silhouettes(path, directories[path], options.segmenter)
        except GaitpipeError as error:  # A user's file in one output directory spares the others.
            raise VideoError(str(error)) from None

    has_exported = False
    for input, summary in map_inputs(export_video, inputs, progress=True):
        if isinstance(summary, VideoError):
            if not is_batch:
                raise GaitpipeError(f"{input}: {summary}")
            print_lines(f"{input}: not exported. {summary}")
            continue
        has_exported = True
        lines = [format_pass(entry) for entry in summary["passes"]]
        lines += [f"Skipped {count} {reason}." for reason, count in summary["skipped"].items()]
        lines.append(
            f"Check them in contact-sheet.png, in {directories[resolve_input_path(input)]}."
        )
        print_lines(*([f"{input}:", *(f"  {line}" for line in lines)] if is_batch else lines))
    if not has_exported:
        raise GaitpipeError("No input was exported.")
