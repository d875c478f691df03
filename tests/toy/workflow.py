"""The smallest complete workflow: is a photo dark or light? See docs/development/adding-a-workflow.md."""

from reviewapp.projects.workflow import Tab, Workflow


class Toy(Workflow):
    kind = "toy"
    title = "Dark or light"
    labels = ("dark", "light")
    urls = "tests.toy.web"
    review_tab = Tab("Sort", "toy_review", needs="review")
    engine = "tests.toy.engine.ToyEngine"

    def training_needs(self, scope):
        have = set(scope.items.filter(split="training").values_list("label", flat=True))
        return "" if have.issuperset(self.labels) else "training needs a dark and a light photo."
