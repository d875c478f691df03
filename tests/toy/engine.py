"""The model is one number: the brightness halfway between the dark photos' mean and the light ones'."""

from statistics import mean

from reviewapp.images import files
from reviewapp.review.models import Prediction
from reviewapp.training.engine import Engine


class ToyEngine(Engine[float]):
    def brightness(self, item):
        return float(files.pixels(self.scope.project, item.image.sha256, 64).mean()) / 255

    def fit(self, data, progress):
        dark, light = (
            mean(self.brightness(item) for item in data.items if item.label == label)
            for label in ("dark", "light")
        )
        return (dark + light) / 2

    def save(self, model, folder):
        (folder / "threshold.txt").write_text(str(model))
        return {"light": model}

    def load(self, version, folder):
        return float((folder / "threshold.txt").read_text())

    def predict(self, model, items, progress):
        scores = map(self.brightness, items)
        return [Prediction(label="light" if score >= model else "dark", score=score) for score in scores]
