"""Reads a report as a browser would."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

HOSTILE = ["<script>alert(1)</script>", "=1+1", "50% & $x_1$"]


class Page(HTMLParser):
    """It must run nothing, fetch nothing, and link only to places that it has."""

    def __init__(self, path):
        super().__init__()
        self.text, self.chart_texts, self.pictures, self._ids, self._links = "", [], 0, set(), set()
        with open(path, encoding="utf-8") as file:  # noqa: PTH123
            self.feed(file.read())
        assert self._links <= self._ids

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag not in ("script", "link", "iframe")
        self._ids.add(f"#{given.get('id')}")
        self._links |= {given["href"]} if "href" in given else set()
        self.text += "\n" * (tag == "pre")
        if tag == "img":
            kind, content = given["src"].split(",")
            if kind == "data:image/svg+xml;base64":
                self.chart_texts += ElementTree.fromstring(base64.b64decode(content)).itertext()
            else:
                assert kind == "data:image/jpeg;base64"
                self.pictures += 1

    def handle_data(self, data):
        self.text += data
