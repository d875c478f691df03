import hashlib
import os
from dataclasses import replace

import pytest
from huggingface_hub import constants

from ml import weights


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the download, and lists the files asked for."""
    asked = []
    for name, model in weights.CATALOGUE.items():
        sha256 = hashlib.sha256(f"{model.repo}@{model.revision}".encode()).hexdigest()
        monkeypatch.setitem(weights.CATALOGUE, name, replace(model, files=dict.fromkeys(model.files, sha256)))

    def download(repo, file, *, revision, local_dir, token, tqdm_class):
        asked.append(file)
        with tqdm_class(total=10) as bar:
            bar.update(4)
            bar.update(6)
        local_dir.mkdir(exist_ok=True)
        (local_dir / file).write_text(f"{repo}@{revision}")

    monkeypatch.setattr(weights, "hf_hub_download", download)
    return asked


def test_weights_are_downloaded_once_with_progress(hub, tmp_path):
    steps = []
    folder = weights.fetch("resnet18", tmp_path, lambda stage, done, total: steps.append((done, total)))
    assert weights.fetch("resnet18", tmp_path) == folder
    assert hub == ["model.safetensors"]
    assert steps[-2:] == [(4, 10), (10, 10)]


def test_a_file_that_is_not_the_pinned_one_is_refused_until_it_is_deleted(hub, tmp_path):
    file = weights.fetch("resnet18", tmp_path) / "model.safetensors"
    file.write_text("another network")
    os.utime(file, (0, 0))
    with pytest.raises(weights.Unavailable, match="Delete the file"):
        weights.fetch("resnet18", tmp_path)
    file.unlink()
    assert weights.fetch("resnet18", tmp_path) == file.parent


def test_a_chosen_model_is_kept_with_the_weights_and_downloaded_without_telemetry(tmp_path, monkeypatch):
    calls = []

    def download(repo, *, local_dir, allow_patterns, token):
        calls.append((repo, token, constants.HF_HUB_DISABLE_TELEMETRY))
        local_dir.mkdir(parents=True, exist_ok=True)
        if len(calls) == 1:
            raise OSError("The connection broke.")

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(weights, "snapshot_download", download)
    with pytest.raises(weights.Unavailable, match="The connection broke"):
        weights.fetch_chosen("maker/detector", tmp_path)
    folders = {weights.fetch_chosen("maker/detector", tmp_path) for _ in range(2)}
    assert folders == {tmp_path / "chosen/maker/detector"}
    assert calls == [("maker/detector", False, True)] * 2
    assert weights.fetch_chosen(str(tmp_path), tmp_path / "unused") == tmp_path
    with pytest.raises(weights.Unavailable, match="neither a folder nor"):
        weights.fetch_chosen(str(tmp_path / "mistyped"), tmp_path)


def test_every_model_is_fetched_with_its_licence(hub, tmp_path):
    weights.fetch_all(tmp_path)
    for name in weights.CATALOGUE:
        assert (tmp_path / name / "README.md").exists()
        assert "license" in (tmp_path / name / "LICENSE").read_text().lower()


def test_offline_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(weights.Unavailable, match="walkaround fetchweights"):
        weights.fetch("resnet18", tmp_path)
