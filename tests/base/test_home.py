import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewapp.base import home
from reviewapp.base.errors import SetupError


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_default_is_the_users_data_folder_or_the_systems_for_root(monkeypatch, tmp_path):
    monkeypatch.delenv("WALKAROUND_HOME", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert home.location() == tmp_path / "walkaround"
    assert not home.location().exists()
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert str(home.location()) == "/var/lib/walkaround"


def test_an_empty_folder_is_closed_to_others_and_one_in_use_is_left_alone(tmp_path):
    empty = tmp_path / "empty"
    empty.mkdir()
    empty.chmod(0o755)
    tmp_path.chmod(0o755)
    assert mode(home.prepare(empty)) == 0o700
    assert mode(home.prepare(tmp_path)) == 0o755


def test_everyone_racing_for_a_new_secret_gets_the_same_private_one(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        values = set(pool.map(lambda _: home.secret("key", tmp_path), range(16)))
    assert len(values) == 1
    assert [mode(path) for path in (tmp_path / "secrets").iterdir()] == [0o600]
    assert home.secret("key", tmp_path / "another") not in values


def test_another_accounts_data_is_refused(monkeypatch, tmp_path):
    home.prepare(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(SetupError, match="belongs to another account"):
        home.prepare(tmp_path)
