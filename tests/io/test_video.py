import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from gaitpipe.io.video import find_content_box, is_video, read_video_frames
from gaitpipe.io.video_errors import VideoError
from tests.support.footage import make_walker_masks, render_frames, save_images, save_video


def make_square_frames(count=50):
    """Frames in which a square moves right near the top, so that no two orientations are equal."""
    images = np.full((count, 48, 64, 3), 40, np.uint8)
    for index, image in enumerate(images):
        image[4:16, index % 50 : index % 50 + 12] = (220, 120, 60)
    return images


def compute_error(path, expected):
    frames = np.array([frame.pixels for frame in read_video_frames(path)], int)
    return np.abs(frames - expected).mean()


def read_numbers(path):
    return [frame.number for frame in read_video_frames(path)]


def save_timed_video(path, seconds, rate=30, codec="libx264", matrix=None, **options):
    """Write square frames with the given timestamps."""
    time_base = Fraction(1, rate if path.suffix == ".avi" else 90_000)
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate, width=64, height=48)
        stream.codec_context.time_base = time_base
        if matrix:
            stream.set_display_matrix(matrix)
        for image, time in zip(make_square_frames(len(seconds)), seconds, strict=True):
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts, frame.time_base = round(time / time_base), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("ü 走 %d.MOV", "mpeg4"),
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.mkv", "libx264"),
        ("a.flv", "flv"),
        ("a.ts", "libx264"),
        ("a.m2ts", "libx264"),
        ("a.3gp", "mpeg4"),
        ("a.mpg", "mpeg2video"),
        ("a.mxf", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("a.ogv", "libvpx"),
        ("a.h264", "libx264"),
    ],
)
def test_containers_give_the_same_frames(tmp_path, name, codec):
    path = save_video(tmp_path / name, make_square_frames(), codec=codec)
    frames = list(read_video_frames(path))
    assert is_video(path)
    assert compute_error(path, make_square_frames()) < 3
    assert [frame.number for frame in frames] == list(range(1, 51))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / 25, abs=1e-3)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_phone_video_is_turned_upright(tmp_path, rotation):
    path = save_video(tmp_path / "a.mp4", make_square_frames(10), rotation=rotation)
    assert compute_error(path, make_square_frames(10)) < 3
    assert next(read_video_frames(path)).source_size == (48, 64)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_every_display_matrix_is_applied(tmp_path, signs, is_transposed):
    (a, b), (c, d) = np.diag(signs)[:: -1 if is_transposed else 1].tolist()
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    path = save_timed_video(tmp_path / "a.mp4", np.arange(3) / 30, matrix=matrix)
    # ISO 14496-12 shows the stored pixel (x, y) at (a x + c y, b x + d y).
    y, x = np.indices((48, 64))
    shown_x, shown_y = a * x + c * y, b * x + d * y
    expected = np.zeros((3, np.ptp(shown_y) + 1, np.ptp(shown_x) + 1, 3))
    expected[:, shown_y - shown_y.min(), shown_x - shown_x.min()] = make_square_frames(3)
    assert compute_error(path, expected) < 3


@pytest.mark.parametrize(("rate", "kept"), [(10, 10), (30, 30), (50, 25), (60, 30), (240, 30)])
def test_fast_video_is_thinned(tmp_path, rate, kept):
    frames = list(read_video_frames(save_video(tmp_path / "a.mp4", make_square_frames(rate), rate)))
    assert [frame.number for frame in frames] == list(range(1, kept + 1))
    assert [frame.source_number for frame in frames] == list(range(1, rate + 1, rate // kept))


def test_every_nth_frame_is_read_within_a_size(tmp_path):
    path = save_video(tmp_path / "a.mp4", make_square_frames(10))
    frames = list(read_video_frames(path, every=4, max_side=32))
    assert [frame.number for frame in frames] == [1, 5, 9]
    assert (frames[0].pixels.shape, frames[0].source_size) == ((24, 32, 3), (48, 64))


FRAME_INDICES = {
    "six dropped frames": np.r_[0:20, 26:60],
    "a rate that halves": np.r_[0:30, 30:130:2],
    "a rate that doubles": np.r_[0:60:2, 60:90],
}


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("case", FRAME_INDICES)
def test_frames_are_indexed_by_their_timestamps(tmp_path, name, case):
    indices = FRAME_INDICES[case]
    path = save_timed_video(
        tmp_path / name, indices / 30, codec="mpeg4" if "avi" in name else "h264"
    )
    assert read_numbers(path) == list(indices + 1)


@pytest.mark.parametrize(("rate", "jitter"), [(30, 0.002), (30, 0.004), (60, 0.002)])
def test_jitter_drops_no_frame(tmp_path, rate, jitter):
    seconds = np.arange(1, 241) / rate + np.random.default_rng(0).normal(0, jitter, 240)
    path = save_timed_video(tmp_path / "a.mp4", seconds, rate)
    assert read_numbers(path) == list(range(1, 240 * 30 // rate + 1))


def test_an_avi_of_unknown_length_is_not_truncated(tmp_path):
    path = save_video(tmp_path / "a.avi", make_square_frames())
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 40, 2**30)
    path.write_bytes(content)
    assert len(read_numbers(path)) == 50


def test_a_stack_of_camera_frames_is_a_video(tmp_path):
    first, *others = map(Image.fromarray, make_square_frames(5))
    first.save(tmp_path / "a.tif", save_all=True, append_images=others)
    assert compute_error(tmp_path / "a.tif", make_square_frames(5)) == 0


def test_timestamps_that_restart_keep_every_frame(tmp_path):
    path = save_video(tmp_path / "a.ts", make_square_frames(), codec="libx264")
    path.write_bytes(path.read_bytes() * 2)
    assert read_numbers(path) == list(range(1, 101))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {}),
        ("a.flv", {}),
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov+frag_discont", "use_editlist": "0"}),
    ],
)
@pytest.mark.parametrize("start", [3, 600])
def test_a_late_start_is_not_truncation(tmp_path, name, options, start):
    path = save_timed_video(tmp_path / name, start + np.arange(90) / 30, **options)
    frames = list(read_video_frames(path))
    assert (len(frames), frames[0].number, frames[0].time) == (90, 1, 0)


def test_an_edit_list_trims_the_video(tmp_path):
    path = save_video(tmp_path / "a.mp4", make_square_frames(200))
    content = bytearray(path.read_bytes())
    # Show 2 of the 8 seconds, from second 4. The time scales are 1,000 and 12,800.
    struct.pack_into(">II", content, content.index(b"elst") + 12, 2000, 4 * 12_800)
    struct.pack_into(">I", content, content.index(b"mvhd") + 20, 2000)
    struct.pack_into(">I", content, content.index(b"tkhd") + 24, 2000)
    path.write_bytes(content)
    assert compute_error(path, make_square_frames(200)[100:150]) < 3


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("a.mp4", 0, {}),
        ("a.mp4", 0, {"movflags": "faststart"}),
        ("a.avi", 0, {}),
        ("a.mkv", 0, {}),
        ("a.mkv", 600, {}),
    ],
)
@pytest.mark.parametrize("fraction", [0, 0.6])
def test_truncated_video_is_refused(tmp_path, name, start, options, fraction):
    path = save_timed_video(tmp_path / name, start + np.arange(200) / 30, **options)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(VideoError, match="Copy it again"):
        next(read_video_frames(path))


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file_or_address(tmp_path, name, template):
    save_video(tmp_path / "other.ts", make_square_frames(), codec="libx264")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        (tmp_path / name).write_text(template.format(url=url))
        with pytest.raises(VideoError, match="not a video"):
            next(read_video_frames(tmp_path / name))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_text_and_still_images_are_not_videos(tmp_path):
    directory = save_images(tmp_path / "files", make_square_frames(1))
    (directory / "notes.txt").write_text("A line of text.\n" * 500)
    (directory / "noise.bin").write_bytes(np.random.default_rng(0).bytes(20_000))
    assert not any(map(is_video, directory.iterdir()))


def test_a_directory_is_read_in_numeric_order_without_other_files(tmp_path):
    directory = save_images(tmp_path / "walk", make_square_frames(12), "frame{}.PNG")
    for name in "._frame1.PNG", "Thumbs.db", "notes.txt", "frame13.PNG":
        (directory / name).write_bytes(b"junk")
    assert compute_error(directory, make_square_frames(12)) == 0


@pytest.mark.parametrize("name", ["{}.png", "t{}000.png"])
def test_missing_files_leave_gaps(tmp_path, name):
    directory = save_images(tmp_path / "walk", make_square_frames(12), name)
    for number in 4, 5, 9:
        (directory / name.format(number)).unlink()
    assert read_numbers(directory) == [1, 2, 3, 6, 7, 8, 10, 11, 12]


@pytest.mark.parametrize("level", [0, 16, 255])
@pytest.mark.parametrize(("rows", "columns"), [(0, 0), (30, 0), (0, 200), (30, 200)])
def test_letterbox_bars_are_found(level, rows, columns):
    [frame] = render_frames(make_walker_masks()[20:21])
    padded = np.pad(frame, [(rows, rows), (columns, columns), (0, 0)], constant_values=level)
    assert find_content_box(padded) == (rows, columns, rows + 240, columns + 320)


def test_a_black_background_is_not_a_bar():
    frame = np.dstack([make_walker_masks()[20] * np.uint8(255)] * 3)
    assert find_content_box(frame) == (0, 0, 240, 320)
