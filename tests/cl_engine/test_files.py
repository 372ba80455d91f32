import pytest

from cl_engine.files import write_whole


def test_a_file_is_replaced_and_a_failure_leaves_nothing_behind(tmp_path):
    for content in b"first", "zwölf":
        write_whole(tmp_path / "file", content)
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match="folder"):
        write_whole(tmp_path / "folder", b"data")
    assert (tmp_path / "file").read_text(encoding="utf-8") == "zwölf"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]
