"""A file that is replaced is open to nobody new."""

import os
import stat

import pytest

from ermsolve.basics.atomic import replacing
from ermsolve.cli import main


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("old", [0o600, 0o640, 0o664, 0o400])
def test_the_mode_is_kept_and_the_scratch_file_is_private(tmp_path, old):
    (path := tmp_path / "a").touch()
    path.chmod(old)
    os.utime(path, (0, 0))
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as scratch:
        assert mode(scratch) & 0o077 == 0
        scratch.write_text("new")
    assert (mode(path), path.read_text(), link.is_symlink()) == (old, "new", True)
    assert path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    with replacing(tmp_path / "a") as scratch:
        scratch.write_text("new")
    assert mode(tmp_path / "a") == mode(tmp_path / "usual")


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root gives files away")
@pytest.mark.parametrize("allowed", [True, False])
def test_the_group_is_kept_or_loses_its_rights(tmp_path, monkeypatch, allowed):
    def refuse(*_):
        raise PermissionError

    (path := tmp_path / "a").touch()
    os.chown(path, 1, 1)
    path.chmod(0o640)
    if not allowed:
        monkeypatch.setattr(os, "chown", refuse)
    with replacing(path) as scratch:
        scratch.write_text("new")
    expected = (1, 1, 0o640) if allowed else (0, os.getegid(), 0o600)
    assert (path.stat().st_uid, path.stat().st_gid, mode(path)) == expected


@pytest.mark.parametrize(
    "command",
    [
        "solve xor --output a.json --proof a.proof --plot a.svg",
        "export xor --output a.lp",
        "generate flips --output a.csv",
    ],
)
def test_commands_keep_the_mode(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    paths = [tmp_path / word for word in command.split() if word.startswith("a.")]
    for path in paths:
        path.touch(0o600)
    assert main(command.split()) == 0
    assert all(path.stat().st_size and mode(path) == 0o600 for path in paths)
