"""A source text with its options, and the compiler's report on it."""

import html
import os
from dataclasses import dataclass

from doall import _native
from doall._devices import Selector
from doall._errors import DeviceError

MAPPINGS = {None: 0, "cpu": 1, "gpu": 2}

Request = tuple[bytes, bytes, str | None, tuple[str, ...], int, bool]


@dataclass(frozen=True)
class Source:
    path: str
    absolute_path: str
    text: bytes
    defines: tuple[str, ...]
    mapping: str | None
    strict_fp: bool
    device: Selector

    def request(self, entry: str | None) -> Request:
        """What the compiler is given. The path stays as it was written, unless imports would then be lost."""
        path = self.path if os.path.abspath(self.path) == self.absolute_path else self.absolute_path
        return os.fsencode(path), self.text, entry, self.defines, MAPPINGS[self.mapping], self.strict_fp


class Explanation:
    """Which loops run in parallel, and why. It prints as a listing, and a notebook shows it as a page."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._listing = _native.listing(request)

    @property
    def html(self) -> str:
        """The page of `doall explain --html`, which needs Graphviz."""
        return _native.page(self._request)

    def __repr__(self) -> str:
        return self._listing

    def _repr_html_(self) -> str:
        try:
            page = html.escape(self.html)
        except DeviceError as error:
            return f"<pre>{html.escape(self._listing)}\n{html.escape(str(error))}</pre>"
        # The frame keeps the page's style and script apart from the notebook's.
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'
