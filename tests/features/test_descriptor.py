import numpy as np
import pytest
from scipy.ndimage import zoom

from gaitpipe.features import descriptor, gabor
from gaitpipe.features.augmentation import AUGMENTATIONS, augment_images
from gaitpipe.features.canvas import register_frames, resample_to_canvas
from gaitpipe.features.descriptor import CUES, compute_descriptors, flip_descriptors


def make_noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def make_bar(left=15, right=25):
    images = np.zeros((1, 64, 40), np.float32)
    images[:, :, left:right] = 1
    return images


def test_gabor_magnitudes_follow_the_formula():
    images = make_noise(2, 12, 10)
    expected = np.zeros((len(gabor.WAVELENGTHS), gabor.ORIENTATION_COUNT, 2, 6, 5))
    for scale, orientation, image, row, column in np.ndindex(expected.shape):
        wavelength, angle = gabor.WAVELENGTHS[scale], orientation * np.pi / gabor.ORIENTATION_COUNT
        y, x = np.indices((12, 10)) - np.array([2 * row + 0.5, 2 * column + 0.5])[:, None, None]
        variance = (gabor.SIGMA_PER_WAVELENGTH * wavelength) ** 2
        wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength)
        kernel = np.exp(-(x**2 + y**2) / (2 * variance)) * wave / (4 * variance)
        expected[scale, orientation, image, row, column] = abs((kernel * images[image]).sum())
    assert np.allclose(
        gabor.compute_gabor_magnitudes(images), expected.reshape(-1, 2, 6, 5), atol=1e-5
    )


def test_the_outline_distinguishes_left_and_right_edges():
    strip = descriptor.compute_outline(make_bar())[0, 8].reshape(
        descriptor.DIRECTION_COUNT, descriptor.COLUMN_COUNT
    )
    rightwards, leftwards = strip[0], strip[descriptor.DIRECTION_COUNT // 2]
    assert rightwards.argmax() < descriptor.COLUMN_COUNT // 2 < leftwards.argmax()
    assert np.delete(strip, [0, descriptor.DIRECTION_COUNT // 2], axis=0).max() < 1e-3


def test_row_cues_are_shift_invariant():
    assert np.allclose(descriptor.compute_widths(make_bar(3, 12)), 3)
    assert np.allclose(
        descriptor.compute_spectrum(make_bar(3, 12)),
        descriptor.compute_spectrum(make_bar(20, 29)),
        atol=1e-5,
    )
    assert descriptor.compute_spectrum(make_bar(3, 12))[0, 0, 0] == pytest.approx(9)


@pytest.mark.parametrize("phases", [1, 3])
@pytest.mark.parametrize("cues", [tuple(CUES), ("spectrum", "outline")])
def test_a_flipped_descriptor_is_that_of_the_flipped_image(phases, cues):
    images = make_noise(2, phases, 64, 40)
    expected = compute_descriptors(images[..., ::-1], cues)
    assert np.allclose(
        flip_descriptors(compute_descriptors(images, cues), cues), expected, atol=1e-3
    )
    assert not np.allclose(compute_descriptors(images, cues), expected, atol=1e-2)


def test_phases_give_a_mean_and_a_deviation():
    images = make_noise(11, 3, 64, 40)
    by_phase = np.stack([compute_descriptors(images[:, [phase]], CUES) for phase in range(3)])
    assert np.allclose(
        compute_descriptors(images, CUES), np.dstack([by_phase.mean(0), by_phase.std(0)]), atol=1e-5
    )


def test_the_canvas_crops_pads_and_interpolates():
    wide, narrow, small = make_noise(64, 64), make_noise(64, 30), make_noise(32, 20)
    assert np.allclose(resample_to_canvas(wide), wide[:, 12:52])
    assert np.allclose(resample_to_canvas(narrow), np.pad(narrow, ((0, 0), (5, 5))))
    enlarged = zoom(small, 2, order=1, grid_mode=True, mode="grid-constant")
    assert np.allclose(resample_to_canvas(small), enlarged, atol=1e-6)


def test_registration_undoes_shifts_and_downweights_an_outlier_frame():
    frame = make_bar()[0]
    tensors = np.stack([np.roll(frame, shift, 1) for shift in (-6, -2, 0, 1, 5)])[..., None]
    tensors[2] = 1
    assert np.abs(tensors.mean(axis=(0, 3)) - frame).max() > 0.3
    assert np.abs(register_frames(tensors) - frame).max() < 0.01


@pytest.mark.parametrize("augment", AUGMENTATIONS)
def test_an_augmentation_is_small_and_differs_between_images(augment):
    images = np.repeat(0.8 * make_bar(), 20, axis=0)
    copies = augment(images.copy(), np.random.default_rng(0))
    assert copies.min() >= 0
    assert copies.max() <= 1 + 1e-6
    assert 0 < np.abs(copies - images).mean() < 0.04
    assert len(np.unique(copies, axis=0)) > 10


@pytest.mark.parametrize("count", [1, 30])
def test_every_phase_gets_the_same_augmentation(count):
    images = np.repeat(make_noise(count, 1, 64, 40), 3, axis=1)
    copies = augment_images(images)
    assert (copies != images).any(axis=(1, 2, 3)).all()
    assert np.array_equal(copies[:, 0], copies[:, 2])
