"""Drives the review screen. Places are given in the mask's pixels."""

from playwright.sync_api import expect

from reviewapp.claims.services import annotations
from reviewapp.projects.models import Item

PATH = "/projects/cars/claims/review/"


class Screen:
    def __init__(self, page):
        self.page = page

    def shows(self, path):
        expect(self.page.locator("#file")).to_have_text(path)
        return self

    def says(self, words, where="main"):
        expect(self.page.locator(where)).to_contain_text(words, use_inner_text=True, ignore_case=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def find(self, words):
        self.press("f")
        self.page.keyboard.type(words)
        self.press("Enter")

    def _on_screen(self, x, y):
        self.page.evaluate("Promise.allSettled(document.getAnimations().map((glide) => glide.finished))")
        box, masks = self.page.locator(".photo").bounding_box(), self.page.locator("#masks")
        scale = box["width"] / int(masks.get_attribute("width"))
        return box["x"] + x * scale, box["y"] + y * scale

    def click(self, x, y, **how):
        self.page.mouse.click(*self._on_screen(x, y), **how)

    def drag(self, start, end, **how):
        self.page.mouse.move(*self._on_screen(*start))
        self.page.mouse.down(**how)
        self.page.mouse.move(*self._on_screen(*end), steps=3)
        self.page.mouse.up(**how)

    def polygon(self, left, top, right, bottom):
        self.press("p")
        for corner in [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]:
            self.click(*corner)

    def saved(self, path):
        """The parts and the damage that stand, once the page says that all is saved."""
        expect(self.page.locator("#saving")).to_have_text("All saved")
        return stored(path)


def stored(path):
    content = annotations.of(Item.objects.get(path=path))
    return annotations.mask(content, "parts"), annotations.mask(content, "damage")
