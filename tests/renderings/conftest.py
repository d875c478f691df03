import pytest

from reviewapp.review import schedule
from tests import pictures


@pytest.fixture
def retrain(project, learner, run_jobs):
    def run():
        schedule.retrain(project=project)
        assert all(job.state == "done" for job in run_jobs())

    return run


@pytest.fixture
def trained(stock, bring, retrain):
    """300 items, of which 100 are defective, all with the sport trim. The first 30 are labelled."""
    items = stock(300, labelled=30)
    trims = {item: "sport" if pictures.truth(item.path) == "defective" else "base" for item in items}
    rows = "".join(f"{item.group.name},{trim},p{item.pk % 2}\n" for item, trim in trims.items())
    bring({}, options=f"configuration,trim,paint\n{rows}")
    retrain()
    return items
