from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.images import are_photographs, decode_pages, is_energy_image, is_photograph
from tests.support.datasets import encode_image, encode_npy, make_mask
from tests.support.footage import make_walker_masks, render_frames
from tests.support.masks import make_sequence

MASK = make_mask("a")
IS_FIGURE = MASK > 0
FULL, NONE = np.full_like(MASK, 255), np.zeros_like(MASK)
NOISE = np.random.default_rng(0).integers(0, 256, MASK.shape, np.uint8)


def decode(content):
    [pixels] = decode_pages(content, "")
    return pixels


def encode_array(array):
    np.save(file := BytesIO(), array)
    return file.getvalue()


def make_transparent(index):
    alpha = FULL.copy()
    alpha[index] = 0
    return np.dstack([MASK, MASK, MASK, alpha])


def make_palette_image(*colours):
    image = Image.frombytes("P", MASK.shape[::-1], IS_FIGURE.tobytes())
    image.putpalette([channel for colour in colours for channel in colour])
    return image


FILES = {
    "0 and 1": encode_image(IS_FIGURE.astype(np.uint8)),
    "1-bit": encode_image(IS_FIGURE),
    "1-bit BMP": encode_image(IS_FIGURE, "BMP"),
    "fax TIFF": encode_image(IS_FIGURE, "TIFF", compression="group4"),
    "16-bit": encode_image(IS_FIGURE * np.uint16(65535)),
    "16-bit of 0 and 1": encode_image(IS_FIGURE.astype(np.uint16)),
    "16-bit of 0 and 256": encode_image(IS_FIGURE * np.uint16(256), "TIFF"),
    "16-bit, both above 255": encode_image(IS_FIGURE * np.uint16(60000) + np.uint16(300)),
    "32-bit TIFF": encode_image(IS_FIGURE.astype(np.int32), "TIFF"),
    "float TIFF": encode_image(IS_FIGURE.astype(np.float32), "TIFF"),
    "palette": encode_image(make_palette_image((0, 0, 0), (128, 0, 0))),
    "palette with transparency": encode_image(
        make_palette_image((9, 9, 9), (9, 9, 9)), transparency=0
    ),
    "palette with a transparent figure": encode_image(
        make_palette_image((0, 0, 0), (255,) * 3), transparency=1
    ),
    "GIF": encode_image(MASK, "GIF"),
    "PGM": encode_image(MASK, "PPM"),
    "RGB BMP": encode_image(np.dstack([MASK] * 3), "BMP"),
    "RGB of 0 and 1": encode_image(np.dstack([IS_FIGURE.astype(np.uint8)] * 3)),
    "one channel of 0 and 1": encode_image(np.dstack([IS_FIGURE.astype(np.uint8), NONE, NONE])),
    "blue": encode_image(np.dstack([NONE, NONE, MASK])),
    "opaque RGBA": encode_image(np.dstack([MASK, MASK, MASK, FULL])),
    "RGBA with alpha unset": encode_image(np.dstack([MASK, MASK, MASK, NONE])),
    "black in alpha": encode_image(np.dstack([NONE, NONE, NONE, MASK])),
    "white in alpha": encode_image(np.dstack([FULL, MASK])),
    "alpha of 0 and 1": encode_image(np.dstack([FULL, FULL, FULL, IS_FIGURE.astype(np.uint8)])),
    "faint alpha": encode_image(np.dstack([FULL, NONE, NONE, IS_FIGURE * np.uint8(100)])),
    "cut-out photograph": encode_image(np.dstack([NOISE, NOISE, NOISE, MASK])),
    "one transparent column": encode_image(make_transparent(np.s_[:, -1])),
    "transparent corners": encode_image(make_transparent(([0, 0, -1, -1], [0, -1, 0, -1]))),
    "1000 and 1001": encode_image(IS_FIGURE + np.uint16(1000)),
    "-1 and 0": encode_image(IS_FIGURE - np.int32(1), "TIFF"),
    "boolean array": encode_array(IS_FIGURE),
    "float array": encode_array(np.asfortranarray(IS_FIGURE / 1.0)),
    "array with a channel axis": encode_array(MASK[..., None]),
    "RGB array": encode_array(np.dstack([MASK] * 3)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_mask_keeps_its_two_levels_in_every_format(name):
    pixels = decode(FILES[name])
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous
    assert len(np.unique(pixels)) == 2
    assert np.array_equal(pixels != pixels[0, 0], IS_FIGURE)


@pytest.mark.parametrize("format", ["PNG", "BMP", "JPEG", "GIF", "TIFF", "PPM"])
@pytest.mark.filterwarnings("ignore")
def test_a_truncated_file_is_unreadable_wherever_it_is_cut(format):
    content = encode_image(NOISE, format)
    assert all(decode(content[:size]) is None for size in range(0, len(content) - 40, 23))


def test_masks_geis_and_photographs_are_told_apart():
    blurred = decode(encode_image(np.kron(MASK, np.ones((3, 3), np.uint8)), "JPEG", quality=40))
    gei = np.where(IS_FIGURE, NOISE, 0)
    assert [is_photograph(image) for image in (MASK, blurred, NOISE)] == [False, False, True]
    assert [is_photograph(image, allow_geis=True) for image in (gei, NOISE)] == [False, True]
    assert [is_energy_image(image) for image in (MASK, blurred)] == [False, False]
    assert [is_energy_image(image) for image in (gei, ~gei)] == [True, True]


def test_a_sample_of_masks_is_told_from_camera_frames():
    masks = make_walker_masks()[:4]
    frames = render_frames(masks)
    parts = masks * (np.arange(240)[:, None] // 10).astype(np.uint8)
    dark_room = np.random.default_rng(0).poisson(np.where(masks, 25, 8)).astype(np.uint8)
    dark_room[:, :6, :6] = 255  # A lamp.
    samples = {
        "0 and 1": (masks.astype(np.uint8), "PNG", False),
        "inverted": (~masks, "BMP", False),
        "fringed": (masks * np.uint8(255), "JPEG", False),
        "body parts": (parts * np.uint8(10), "PNG", False),
        "blank": (0 * parts, "PNG", False),
        "frames": (frames, "PNG", True),
        "underexposed": (frames // 8, "JPEG", True),
        "dark room": (dark_room, "PNG", True),
    }
    for name, (images, format, expected) in samples.items():
        sample = [decode(encode_image(image, format)) for image in images]
        assert are_photographs([*sample, None]) == expected, name


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "store"),
    [(2, np.fliplr), (3, lambda image: image[::-1, ::-1]), (5, np.transpose), (6, np.rot90)],
)
def test_exif_orientation_is_applied(format, orientation, store):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = encode_image(store(MASK), format, exif=exif, quality=100)
    assert np.array_equal(decode(content) > 127, IS_FIGURE)
    assert np.array_equal(decode_pages(content, "", colour=True)[0][..., 0] > 127, IS_FIGURE)


@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG"])
def test_every_page_is_decoded(format):
    masks = [make_mask(name) for name in "abc"]
    others = list(map(Image.fromarray, masks[1:]))
    content = encode_image(masks[0], format, save_all=True, append_images=others)
    np.testing.assert_array_equal(decode_pages(content, ""), masks)


@pytest.mark.parametrize("frame_axis", [0, 2])
@pytest.mark.parametrize("view", [0, 54, 90])
@pytest.mark.parametrize("is_aligned", [False, True])
def test_the_frame_axis_of_an_array_is_found(frame_axis, view, is_aligned):
    masks = make_walker_masks(view=view, frames=44)
    if is_aligned:
        masks = make_sequence(masks).normalised((64, 44)) > 0.5
    content = encode_array(np.moveaxis(masks, 0, frame_axis))
    assert np.array_equal(np.array(decode_pages(content, "")) > 0, masks)


def test_an_array_of_objects_or_without_its_data_is_unreadable():
    assert decode(encode_array(np.full((4, 4), None))) is None
    assert decode(encode_array(MASK)[:-1]) is None


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("bit_count", [10, 12, 16])
def test_deep_camera_frames_are_scaled(format, bit_count):
    content = encode_image(NOISE.astype(np.uint16) << bit_count - 8, format)
    [pixels] = decode_pages(content, "", colour=True)
    assert np.array_equal(pixels, np.dstack([NOISE] * 3))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_an_image_past_the_pixel_limit_is_refused(format):
    content = encode_image(Image.new("1", (8192, 4097)), format)
    with pytest.raises(GaitpipeError, match="huge is larger than the limit"):
        decode_pages(content, "huge")


@pytest.mark.parametrize(
    "palette",
    [
        [(0, 0, 0), (1, 0, 0), (2, 0, 0), (4, 0, 0)],
        [(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 0, 9)],
        [(0, 0, 255), (97, 0, 0), (0, 50, 0), (0, 255, 0)],
        [(255, 255, 255), (254, 255, 255), (255, 255, 254), (0, 0, 0)],
    ],
)
def test_part_colours_of_equal_luminance_keep_distinct_levels(palette):
    labels = IS_FIGURE * (1 + np.arange(len(MASK))[:, None] // 8)
    pixels = decode(encode_image(np.uint8(palette)[labels]))
    assert len(set(zip(labels.flat, pixels.flat, strict=True))) == len(np.unique(pixels)) == 4


@pytest.mark.parametrize("axes", [(2, 1, 0), (0, 2, 1), (1, 0, 2), (2, 0, 1)])
def test_a_stack_with_its_axes_in_another_order_is_refused(axes):
    inverse = ", ".join(map(str, np.argsort(axes)))
    with pytest.raises(GaitpipeError, match=rf"walk.npy has .* Transpose it by \({inverse}\)"):
        decode_pages(encode_npy(make_walker_masks(frames=30).transpose(axes)), "walk.npy")
