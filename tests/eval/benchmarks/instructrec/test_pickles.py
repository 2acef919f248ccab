import pickle
from pathlib import Path

import numpy as np
import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.benchmarks.instructrec.pickles import read_pickled_columns
from tests.eval.benchmarks.instructrec.files import make_user, pickle_frame

FRAMES = sorted(Path(__file__).with_name("frames").glob("*.pkl"))


@pytest.mark.parametrize("path", FRAMES, ids=lambda path: path.stem)
def test_a_filtered_frame_with_blocks_of_several_types_reads_alike_from_every_pandas(path):
    expected = {
        "count": [1, 3],
        "asin": [[1, 2], [4, 5]],
        "share": [0.5, 2.5],
        "instruction": ["café", "tea"],
        "other_count": [7, 9],
        "ranked_lists": [[2, 9], [9, 5]],
    }
    assert read_pickled_columns(path, [*expected, "absent"]) == expected


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_any_other_global_is_refused_by_name_and_never_called(tmp_path):
    (path := tmp_path / "frame.pkl").write_bytes(
        pickle_frame([make_user([1, 2], persona=Toucher(tmp_path / "touched"))])
    )
    with pytest.raises(RecgraphError, match=r"names '_?io\.open'"):
        read_pickled_columns(path, ["asin"])
    assert not (tmp_path / "touched").exists()


def test_the_list_allows_names_and_not_whole_packages(tmp_path):
    (path := tmp_path / "frame.pkl").write_bytes(pickle.dumps(np.load))
    with pytest.raises(RecgraphError, match=r"names 'numpy.*\.load'"):
        read_pickled_columns(path, ["asin"])


@pytest.mark.parametrize(
    "content", [b"", b"<html>Quota exceeded</html>", pickle_frame([make_user([1, 2])])[:300], pickle.dumps({})]
)
def test_a_file_that_is_no_whole_frame_is_named(tmp_path, content):
    (path := tmp_path / "frame.pkl").write_bytes(content)
    with pytest.raises(RecgraphError, match=r"frame\.pkl (is damaged|holds no pandas)"):
        read_pickled_columns(path, ["asin"])
