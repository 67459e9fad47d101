import pytest

from scheduler.adapters.files import read_text
from scheduler.model.errors import BerthError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_encoding_gives_the_same_text(tmp_path, encoding, mark, newline):
    path = tmp_path / "file"
    path.write_bytes(f"{mark}a: é{newline}b: 2{newline}".encode(encoding))
    assert read_text(path, 1000) == "a: é\nb: 2\n"


def test_the_limit_is_inclusive(tmp_path):
    path = tmp_path / "file"
    path.write_text("12345")
    assert read_text(path, 5) == "12345"
    with pytest.raises(BerthError, match="larger than the limit of 4 bytes"):
        read_text(path, 4)


def test_a_missing_file_and_a_directory_are_named(tmp_path):
    with pytest.raises(BerthError, match="absent does not exist"):
        read_text(tmp_path / "absent", 10)
    with pytest.raises(BerthError, match="is a directory"):
        read_text(tmp_path, 10)


def test_another_encoding_is_refused_with_its_line(tmp_path):
    path = tmp_path / "file"
    path.write_bytes("a: 1\nb: café\n".encode("latin-1"))
    with pytest.raises(BerthError, match="line 2: not UTF-8 text"):
        read_text(path, 100)
