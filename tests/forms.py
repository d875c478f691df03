"""Reads a form from a page, to send it later as a browser that had the page open would."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._select = [], None

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form":
            self.forms.append({"action": has.get("action"), "fields": {}, "text": ""})
        elif tag == "select":
            self._select = has["name"]
        elif tag == "option" and "selected" in has:
            self.forms[-1]["fields"][self._select] = has["value"]
        elif tag == "input" and "name" in has and (has.get("type") != "checkbox" or "checked" in has):
            self.forms[-1]["fields"][has["name"]] = has.get("value", "on" * ("checked" in has))

    def handle_data(self, data):
        if self.forms and self.lasttag == "button":
            self.forms[-1]["text"] += data


def on(page, button):
    """on(response, button)(**changes): sends the first form with that button. None unticks a box."""
    parser = _Forms()
    parser.feed(page.text)
    form = next(form for form in parser.forms if button in form["text"])

    def send(**changes):
        fields = {name: value for name, value in (form["fields"] | changes).items() if value is not None}
        return page.client.post(form["action"] or page.request["PATH_INFO"], fields, follow=True)

    return send
