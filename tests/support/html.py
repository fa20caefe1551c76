"""Reads a page as a browser would."""

from base64 import b64decode
from html.parser import HTMLParser


class Html(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self._texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._texts.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self._texts).split())

    def all(self, wanted, **values):
        """The attributes of each such element."""
        return [attrs for tag, attrs in self.tags if tag == wanted and values.items() <= attrs.items()]

    @property
    def addresses(self):
        return {
            attrs[name] for _, attrs in self.tags for name in ("href", "src", "data-src") if name in attrs
        }


def embedded(address):
    assert address.startswith("data:")
    return b64decode(address.partition(",")[2])
