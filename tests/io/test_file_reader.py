import psutil
import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.directory_scan import FileRecord
from gaitpipe.io.file_reader import PREFETCH_COUNT, FileReader


def test_prefetching_reads_every_file_and_leaves_none_open(tmp_path):
    files = [FileRecord(f"{index:03}", 3, 0, str(tmp_path)) for index in range(PREFETCH_COUNT + 5)]
    for file in files[:-1]:
        (tmp_path / file.name).write_text(file.name)
    open_count = len(psutil.Process().open_files())
    with FileReader() as reader:
        contents = [reader.read_bytes(file) for file in reader.prefetch_files(files[:-1])]
        assert contents == [file.name.encode() for file in files[:-1]]
        next(reader.prefetch_files(files))
        with pytest.raises(GaitpipeError, match=files[-1].name):
            list(map(reader.read_bytes, reader.prefetch_files(files)))
    assert len(psutil.Process().open_files()) == open_count
