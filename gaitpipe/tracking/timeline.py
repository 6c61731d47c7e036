"""The timeline: one offline HTML page of who walked when."""

from pathlib import Path

import jinja2

from gaitpipe.tracking.results import Track, TrackingResult, format_time

MAX_TICK_COUNT = 10
_TICK_SECONDS = 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600


def render_timeline(result: TrackingResult, video_name: str) -> str:
    """Return the page. It loads nothing but the annotated video `video_name` beside it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["time"] = format_time
    duration = max(result.duration_seconds, 0.1)
    step = next(
        (step for step in _TICK_SECONDS if duration <= MAX_TICK_COUNT * step),
        3600 * (duration // (3600 * MAX_TICK_COUNT) + 1),
    )
    return environment.get_template("timeline.html").render(
        result=result,
        title=Path(result.input).absolute().name,
        video_name=video_name,
        duration=duration,
        ticks=[index * step for index in range(int(duration / step) + 1)],
        rows=_arrange_rows(result),
        colours=result.assign_colours(),
    )


def _arrange_rows(result: TrackingResult) -> dict[str | None, list[list[Track]]]:
    """Group the tracks by match, the unnamed last, in lanes whose tracks do not overlap in time."""
    rows: dict[str | None, list[list[Track]]] = {}
    for track in sorted(result.tracks, key=lambda track: (not track.match, track.start_seconds)):
        lanes = rows.setdefault(track.match, [])
        lane = next((lane for lane in lanes if lane[-1].end_seconds < track.start_seconds), None)
        if lane is None:
            lanes.append([track])
        else:
            lane.append(track)
    return rows
