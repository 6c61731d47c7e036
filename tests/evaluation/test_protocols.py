import json
from itertools import product

import pytest

from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.evaluation.protocols import Protocol, match_labels
from gaitpipe.evaluation.selection import describe_partition_gaps
from gaitpipe.evaluation.trials import make_splits

IDS = [
    SequenceId(subject, "nm", take, view)
    for subject, take, view in product(("1", "2", "9", "10"), ("01", "02", "03"), ("000", "090"))
]
BASIC = {"gallery": {"take": "01..02"}, "probes": {"normal": {"take": "03"}}}
OTHER_CAMERA = {"gallery": {"view": "000"}, "probes": {"side": {"view": "090"}}}


def split_ids(ids=IDS, **settings):
    return make_splits(Protocol(**BASIC | settings), ids)


def get_labels(templates, name, ids=IDS):
    return {getattr(ids[row], name) for template in templates for row in template}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("2km..7km", {"2km", "7km"}),
        ("1..10", {"5", "10", "007"}),
        ("A..B", {"A", "B"}),
        ("*km", {"2km", "7km", "10km"}),
        ("7", set()),
        ("1..10..2", {"5", "007"}),
        ("2km..10km..4", {"2km", "10km"}),
    ],
)
def test_patterns_match_labels(pattern, expected):
    assert (
        match_labels([pattern], ["2km", "7km", "10km", "5", "10", "007", "A", "B", "C"]) == expected
    )


def test_a_protocol_without_training_subjects_trains_on_its_gallery():
    [split] = split_ids()
    assert split.training == split.gallery
    assert get_labels(split.gallery, "take") == {"01", "02"}
    assert get_labels(split.probes, "take") == {"03"}


def test_halves_follow_the_subjects_numbers_and_swap():
    first, second = split_ids(training_subjects="half", swap=True)
    assert (
        get_labels(first.training, "subject") == get_labels(second.probes, "subject") == {"1", "2"}
    )
    assert (
        get_labels(second.training, "subject")
        == get_labels(first.gallery, "subject")
        == {"9", "10"}
    )


def test_only_probes_of_other_views_count_across_views():
    for split in split_ids(views="different"):
        counted = [
            probe for probe, counts in zip(split.probes, split.counted, strict=True) if counts
        ]
        assert get_labels(split.gallery, "view") == {split.gallery_view}
        assert get_labels(counted, "view") == {"000", "090"} - {split.gallery_view}


def test_sets_join_the_views_of_one_walk():
    [split] = split_ids(sets_across="view")
    assert len(split.gallery) == 8
    for template in split.gallery:
        assert len({IDS[row][:3] for row in template}) == 1
        assert get_labels([template], "view") == {"000", "090"}


def test_random_takes_differ_by_repeat_and_ignore_other_subjects():
    def sample_takes(ids):
        splits = split_ids(ids, gallery={}, probes={"rest": {}}, random_takes=2, repeats=6)
        galleries = [
            [rows for rows in split.gallery if ids[rows[0]].subject == "9"] for split in splits
        ]
        return [frozenset(get_labels(templates, "take", ids)) for templates in galleries]

    assert sample_takes(IDS) == sample_takes(IDS[6:])
    assert len(set(sample_takes(IDS))) > 1
    assert {len(takes) for takes in sample_takes(IDS)} == {2}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gallery": {"take": "01..03"}}, "both a probe and in the gallery"),
        ({"training": {}}, "both a probe and in the training set"),
        ({"gallery": {"view": "90"}}, "gallery: no sequence has the view '90'. Did you mean '090'"),
        (
            {"probes": {"bag": {"condition": "bg"}}},
            "probes.bag: no sequence has the condition 'bg'",
        ),
        ({"gallery": {"take": ["01", "2"]}}, "take '2'. Did you mean '02'"),
        ({"gallery": {"take": "01", "view": ["000", "100..180"]}}, r"view '100\.\.180'"),
        ({"probes": {"a": {"take": ["03", "04"]}}}, "probes.a: no sequence has the take '04'"),
        ({"probes": {"a": {"take": "03"}, "b": {"take": "3"}}}, "probes.b.*Did you mean '03'"),
        ({"training_subjects": ["1", "02"]}, "training_subjects.*'02'. Did you mean '2'"),
        ({"training_subjects": "1", "training": {"take": ["01", "x*"]}}, r"training: .*'x\*'"),
        (
            {"training_subjects": "half", "gallery": {"subject": ["2", "9"], "take": "01"}},
            "gallery: the subject '2' selects nothing",
        ),
        (OTHER_CAMERA, "in the gallery are the same walk from two views"),
        ({"gallery": {}, "probes": {"a": {}}, "views": "different"}, "same walk"),
        (
            {"probes": {"a": {"take": "03", "view": "090"}}, "training": {"view": "000"}},
            "in the training set are the same walk",
        ),
        ({"training_subjects": "1..10"}, "4 would train and 0 be tested"),
    ],
)
def test_a_protocol_that_leaks_or_selects_nothing_is_refused(settings, message):
    with pytest.raises(GaitpipeError, match=message):
        split_ids(**settings)


def test_an_item_that_only_another_condition_has_is_refused():
    ids = [*IDS, SequenceId("1", "bg", "01", "000")]
    probes = {"bag": {"condition": "bg", "take": ["01", "03"]}}
    with pytest.raises(GaitpipeError, match="bag: the take '03' selects nothing"):
        split_ids(ids, gallery={"condition": "nm"}, probes=probes)


def test_a_protocol_can_allow_the_same_walk():
    [split] = split_ids(**OTHER_CAMERA, allow_same_walk=True)
    assert len(split.probes) == len(split.gallery) == 12


def test_a_probe_set_that_the_data_lacks_is_left_out():
    [split] = split_ids(probes={"normal": {"take": "03"}, "bag": {"condition": "bg"}})
    assert set(split.probe_sets) == {"normal"}


def test_gallery_sets_leave_the_probes_single():
    [split] = split_ids(gallery_sets_across="take")
    assert {len(template) for template in split.gallery} == {2}
    assert {len(template) for template in split.probes} == {1}


def make_partition_protocol(directory, test=("9", "10"), probes=("9-090_03", "10-000_01")):
    path = directory / "partition.json"
    path.write_text(json.dumps({"TRAIN_SET": ["1", "2"], "TEST_SET": test, "PROBE_SET": probes}))
    return Protocol(
        partition=path,
        partition_names="{subject}-{view}_{take}",
        gallery={"not_listed_in": "PROBE_SET"},
        probes={"all": {"listed_in": "PROBE_SET"}},
        allow_same_walk=True,
    )


def test_a_partition_lists_the_probes_and_may_cover_subjects_that_the_data_lacks(tmp_path):
    protocol = make_partition_protocol(tmp_path, ["9", "10", "11"], ["9-090_03", "11-000_01"])
    [split] = make_splits(protocol, IDS)
    assert [IDS[row] for (row,) in split.probes] == [("9", "nm", "03", "090")]
    assert len(split.gallery) == 11
    assert get_labels(split.training, "subject") == {"1", "2"}
    [note] = describe_partition_gaps(protocol, IDS)
    assert note.endswith("that the data lacks: 1, such as '11'.")


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"test": ["09", "10"], "probes": ["10-000_01"]}, "'09', which the data lacks"),
        ({"probes": ["9-090_03", "10-000_07"]}, "lists '10-000_07', which the data lacks"),
    ],
)
def test_a_partition_item_that_matches_nothing_is_refused(tmp_path, lists, message):
    with pytest.raises(GaitpipeError, match=message):
        make_splits(make_partition_protocol(tmp_path, **lists), IDS)
