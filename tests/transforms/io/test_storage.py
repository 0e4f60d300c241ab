import errno
import os
import tempfile

import pytest
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.options.pipeline_options import PipelineOptions

from transforms import UserError
from transforms.io import storage
from transforms.io.stores.beam_systems import BeamStore


@pytest.mark.parametrize(
    ("number", "remedy"),
    [(errno.ENOSPC, "Free some space"), (errno.EDQUOT, "Free some space"), (errno.EROFS, "can be written")],
)
def test_a_fault_that_the_user_can_mend_names_the_path_and_the_remedy(number, remedy):
    with pytest.raises(UserError, match=f"Cannot write spill: .*{remedy}"), storage.explained("write", "spill"):
        raise OSError(number, "in a library's own words")


def test_any_other_fault_is_left_as_it_is():
    with pytest.raises(OSError, match="broken"), storage.explained("write", "spill"):
        raise OSError(errno.EIO, "broken")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("size", [1, 1 << 20])
def test_a_file_that_could_not_be_written_never_closes_as_if_it_had_been(size):
    def write():
        stream.write(bytes(size))
        stream.close()

    stream = storage.create("/dev/full")
    for attempt in (write, stream.close):
        with pytest.raises(UserError, match="No space left"):
            attempt()


def test_a_temporary_folder_that_cannot_be_made_is_a_short_message(command, tmp_path, monkeypatch):
    (tmp_path / "in.dat").write_text("a b\n")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "in.dat"))
    assert "Set TMPDIR" in command("mreclat --input in.dat --min_count 1", 2).stderr


def test_a_file_that_is_rewritten_at_its_size_has_changed(tmp_path):
    (tmp_path / "in.dat").write_text("a b\n")
    file = storage.describe(str(tmp_path / "in.dat"))
    storage.check_unchanged(file)
    os.utime(file.path, ns=(0, file.version + 10**9))
    with pytest.raises(UserError, match="changed while"):
        storage.check_unchanged(file)


def test_an_unknown_scheme_is_a_short_message():
    with pytest.raises(UserError, match="Give a local path, gs:// or s3://"):
        storage.absolute("ftp://host/in.dat")


def test_a_file_system_of_beams_serves_as_a_store(tmp_path):
    store, first, second = BeamStore(LocalFileSystem(PipelineOptions([]))), f"{tmp_path}/a", f"{tmp_path}/deep/b"
    sink = store.create(first)
    sink.write(b"data")
    sink.close()
    store.move_if_absent(first, second)
    assert (store.find(first), store.find(second).size_in_bytes, store.read(second)) == (None, 4, b"data")
    assert store.names_in(str(tmp_path)) == ["deep"]
    store.remove_if_holds(second, b"other")
    assert store.read(second) == b"data"
    store.remove_if_holds(second, b"data")
    store.remove(second)
    assert store.read(second) is None
