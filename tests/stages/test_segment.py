import numpy as np
import pytest

from gaitpipe.datasets.index.listing import write_listing
from gaitpipe.datasets.settings import Dataset
from gaitpipe.silhouettes.store import read_silhouettes
from gaitpipe.stages import normalise, segment
from tests.support.footage import (
    make_empty_masks,
    make_walker_masks,
    merge_masks,
    render_frames,
    save_video,
)


@pytest.mark.slow
def test_bad_videos_are_named_while_the_others_get_their_passes(tmp_path):
    walk, data = make_walker_masks(frames=40), tmp_path / "data"
    both_ways = np.concatenate([walk, make_empty_masks(12), walk[..., ::-1]])
    good = save_video(data / "ann/good.avi", render_frames(both_ways))
    (data / "ann/cut.avi").write_bytes(good.read_bytes()[: good.stat().st_size // 2])
    (data / "ann/empty.mp4").touch()
    save_video(
        data / "bob/crowd.mp4",
        render_frames(merge_masks(make_walker_masks(1), make_walker_masks(2)[..., ::-1])),
    )
    write_listing(data, Dataset(layout="videos"), tmp_path / "listing", 1)

    segment.run(tmp_path / "listing/shard-0.json", tmp_path / "m.h5", {"segmenter": "background"})
    normalise.run(tmp_path / "s.h5", {}, masks=tmp_path / "m.h5")

    results = {result.record.take: result for result in read_silhouettes(tmp_path / "s.h5")}
    assert [part.direction for part in results["good"].passes] == [-1, 1]
    for take, reason in ("cut", "truncated"), ("empty", "file is empty"), ("crowd", "Several"):
        assert not results[take].passes
        assert reason in results[take].record.reason
