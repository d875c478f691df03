import pytest
from huggingface_hub import constants

from ml import weights


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the download, and lists the files asked for."""
    asked = []

    def download(repo, file, *, local_dir, token, tqdm_class):
        asked.append(file)
        with tqdm_class(total=10) as bar:
            bar.update(4)
            bar.update(6)
        local_dir.mkdir(exist_ok=True)
        (local_dir / file).write_text(repo)

    monkeypatch.setattr(weights, "hf_hub_download", download)
    return asked


def test_weights_are_downloaded_once_with_progress(hub, tmp_path):
    steps = []
    folder = weights.fetch("resnet18", tmp_path, lambda stage, done, total: steps.append((done, total)))
    assert weights.fetch("resnet18", tmp_path) == folder
    assert hub == ["model.safetensors"]
    assert steps[-2:] == [(4, 10), (10, 10)]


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
