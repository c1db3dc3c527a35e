"""Writing a file changes its content and nothing else."""

import os
import stat

import pytest

import symboot as sb
from symboot.support.files import write_whole


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old ")
    return tmp_path / "old"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_the_mode_is_kept_and_the_time_is_not(old, mode):
    old.chmod(mode)
    os.utime(old, (0, 0))
    write_whole(old, "new")
    assert (old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (b"new", mode)
    assert old.stat().st_mtime > 0


def test_a_new_file_has_the_usual_mode_and_may_have_a_long_name(old):
    write_whole(old.with_name("n" * 255), "new")
    assert old.with_name("n" * 255).stat().st_mode == old.stat().st_mode


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_are_kept(old, link):
    link(old, old.with_name("link"))
    write_whole(old.with_name("link"), "new")
    assert {path.name: path.read_bytes() for path in old.parent.iterdir()} == {"old": b"new", "link": b"new"}


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(sb.InputError, match="cannot write"):
        write_whole(tmp_path / "loop", "new")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(sb.InputError, match="Permission denied"):
        write_whole(old, "new")
    assert old.read_bytes() == b"old "


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_the_owner_is_kept(old):
    os.chown(old, 1234, 1234)
    write_whole(old, "new")
    assert (old.read_bytes(), old.stat().st_uid, old.stat().st_gid) == (b"new", 1234, 1234)


@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_a_descriptor_is_written_where_it_stands(old, mode):
    with old.open(mode, buffering=0) as log:
        log.seek(0, os.SEEK_END)
        old.with_name("link").symlink_to(f"/dev/fd/{log.fileno()}")
        write_whole(f"/dev/fd/{log.fileno()}", "first ")
        write_whole(old.with_name("link"), "second ")
        log.write(b"last")
    assert old.read_bytes() == b"old first second last"


def test_standard_streams_keep_what_they_hold(capfd):
    print("first")
    write_whole("/dev/stdout", "second")
    write_whole("/dev/stderr", "third")
    assert capfd.readouterr() == ("first\nsecond", "third")
