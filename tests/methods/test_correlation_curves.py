import numpy as np
import pytest
from scipy import signal, stats
from scipy.spatial.distance import cdist

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.store import FeatureStore
from gaitpipe.features.templates import Templates
from gaitpipe.methods.registry import create
from tests.support.masks import clean_masks, make_stick_walk, write_stores

WALKERS = [(10, 20), (14, 26), (20, 22), (26, 25)]  # Girth and amplitude.


def make_templates(curves):
    return Templates.from_features({"curves": curves[:, None]})


@pytest.fixture
def curves():
    """The curves of 30 sequences, with decreasing variance along 13 random directions."""
    generator = np.random.default_rng(0)
    mixing = stats.ortho_group.rvs(13, random_state=generator) * 0.7 ** np.arange(13)
    return (
        generator.random((13, 12)) * 900 + 50 * mixing @ generator.normal(size=(30, 13, 12))
    ).astype("f4")


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """Each walker going left, and then each going right."""
    masks = [make_stick_walk(56, girth=girth, amplitude=amplitude) for girth, amplitude in WALKERS]
    sequences = [clean_masks(f"a{index}", walk) for index, walk in enumerate(masks)]
    sequences += [clean_masks(f"b{index}", walk[5:, :, ::-1]) for index, walk in enumerate(masks)]
    store = FeatureStore(*write_stores(tmp_path_factory.mktemp("walks"), sequences))
    return Templates(store, [(row,) for row in range(8)], np.full(8, ""), np.full(8, ""))


@pytest.mark.parametrize("components", [1, 4, 13, "auto"])
@pytest.mark.parametrize("z_norm", [False, True])
def test_distances_follow_equations_9_to_15(curves, components, z_norm):
    gallery, probes = curves[:20].astype(float), curves[20:].astype(float)
    values, vectors = np.linalg.eigh(
        sum(centred @ centred.T for centred in gallery - gallery.mean(axis=0))
    )
    auto_count = next(k for k in range(1, 14) if values[-k:].sum() >= 0.9 * values.sum())
    axes = vectors[:, -(auto_count if components == "auto" else components) :]
    expected = cdist((axes.T @ probes).reshape(10, -1), (axes.T @ gallery).reshape(20, -1))

    method = create("correlation-curves", components=components, z_norm=z_norm)
    method.fit(make_templates(gallery), np.arange(20))
    actual = method.distances(make_templates(probes), make_templates(gallery))
    np.testing.assert_allclose(actual, stats.zscore(expected, 1) if z_norm else expected, atol=1e-6)


def test_gallery_of_one_template_is_not_standardised(curves):
    templates = make_templates(curves)
    method = create("correlation-curves").fit(templates, np.arange(30))
    genuine, impostor = method.distances(templates[:2], templates[:1])[:, 0]
    assert genuine < 1 < impostor
    assert np.isfinite(method.distances(templates[:2], templates[[3, 3, 3]])).all()


def test_single_training_sequence_is_refused(curves):
    with pytest.raises(UnsupportedDataError, match="two training sequences"):
        create("correlation-curves").fit(make_templates(curves[:1]), ["a"])


@pytest.mark.parametrize("setting", [{"components": 14}, {"dx": 0}, {"dy": "best"}])
def test_invalid_setting_is_named(setting):
    with pytest.raises(GaitpipeError, match=next(iter(setting))):
        create("correlation-curves", **setting)


@pytest.mark.parametrize("settings", [{}, {"dx": 2, "dy": "auto"}])
def test_walkers_are_recognised_in_opposite_direction(walks, settings):
    method = create("correlation-curves", **settings).fit(walks[:4], np.arange(4))
    assert method.predict(walks[4:]).tolist() == [0, 1, 2, 3]


def compute_naive_deviation(x, y):
    features = []
    for girth, amplitude in WALKERS:
        masks = make_stick_walk(56, girth=girth, amplitude=amplitude) > 0
        curves = [
            (masks & np.roll(masks, (-t, -sign * y, -sign * x), (0, 1, 2)))[:52].sum(axis=(1, 2))
            for sign, t in ((1, 0), (1, 1), (-1, 1))
        ]
        cycle = np.reshape(curves, (3, 4, 13)).mean(axis=1)
        features.append(signal.resample(cycle, 12, axis=1) / masks[:52].sum(axis=(1, 2)).mean())
    return np.sqrt(np.var(features, axis=0, ddof=1).sum())


def test_auto_selects_shifts_of_largest_deviation(walks):
    method = create("correlation-curves", dx="auto", dy="auto").fit(walks[:4], np.arange(4))
    diagnostics = method.compute_diagnostics(walks[4:], walks[:4])
    assert set(diagnostics) == set(method.diagnostic_names)
    assert diagnostics["curves"].shape == (13, 12)
    table = diagnostics["shift-deviation"]
    assert method.shift_ == table[table[:, 1:].argmax(axis=0), 0].tolist()
    for shift in 1, 7:
        expected = [shift, compute_naive_deviation(shift, 0), compute_naive_deviation(0, shift)]
        np.testing.assert_allclose(table[shift - 1], expected, rtol=1e-3)


def test_scaled_components_have_unit_training_variance(curves):
    templates = make_templates(curves)
    scaled, plain = (
        create(name).fit(templates, np.arange(30)).compute_embeddings(templates)
        for name in ("correlation-curves-scaled", "correlation-curves")
    )
    np.testing.assert_allclose(scaled, plain / plain.std(axis=(0, 2), ddof=1, keepdims=True))


def test_diagnostics_hold_raw_normalised_and_compressed_curves(walks):
    method = create("correlation-curves").fit(walks[:4], np.arange(4))
    diagnostics = method.compute_diagnostics(walks[:1], walks[:1])
    masks = make_stick_walk(56, girth=10, amplitude=20) > 0
    times, raw, normalised = diagnostics["curves-normalised"].T
    np.testing.assert_array_equal(times, np.arange(55))
    np.testing.assert_array_equal(raw, (masks[:-1, :-5] & masks[1:, 5:]).sum(axis=(1, 2)))
    assert abs(normalised - raw).mean() < 0.3 * raw.std()
    offsets = diagnostics["curves-components"] - method.compute_embeddings(walks[0])[0]
    np.testing.assert_allclose(offsets, method.axes_.T @ method.mean_, atol=1e-6)
