import pytest
from playwright.sync_api import expect

from reviewapp.review import ranking
from reviewapp.review.models import Decision, Source


class Screen:
    """The labelling screen."""

    PATH = "/projects/cars/renderings/label/"

    def __init__(self, page):
        self.page = page

    def shows(self, item):
        expect(self.page.locator("#file")).to_have_text(item.path)

    def press(self, key, *, on):
        self.shows(on)
        self.page.keyboard.press(key)

    def says(self, words):
        expect(self.page.locator("main")).to_contain_text(words)

    def saved(self):
        """Every decision so far, once the page says that all are saved."""
        expect(self.page.locator("#saving")).to_have_text("All saved")
        return [decision.label or decision.action for decision in Decision.objects.order_by("pk")]


@pytest.fixture
def items(stock):
    """Eight items, which the queue hands out in this order."""
    found = stock(8)
    order = ranking.Ranking([(item.pk, Source.ACQUISITION) for item in found], start=0)
    ranking.publish(scope=found[0].scope, ranking=order)
    return found


@pytest.fixture
def open_screen(reviewer, browse):
    return lambda: Screen(browse(reviewer, Screen.PATH))


@pytest.fixture
def screen(items, open_screen):
    opened = open_screen()
    opened.shows(items[0])
    return opened
