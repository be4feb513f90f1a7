"""Someone at a browser, who signs in as `ada` and says yes to all that a page asks."""

import html
import re
from http.client import HTTPMessage
from typing import IO
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, HTTPRedirectHandler, Request, build_opener


class Unfollowed(HTTPRedirectHandler):
    def http_error_302(self, req: Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage) -> None:
        """The default would refuse an app's own scheme."""

    http_error_303 = http_error_307 = http_error_302


class Person:
    def __init__(self, *sites: str) -> None:
        """Goes only to the daemon and its provider."""
        self.sites = tuple(f"{site}/" for site in sites)
        self.browser = build_opener(HTTPCookieProcessor, Unfollowed)

    def allow(self, url: str, code: str = "") -> str:
        """Gives the address at which that ends."""
        form: dict[str, str] | None = None
        while url.startswith(self.sites):
            request = Request(url, urlencode(form).encode() if form else None, {"Accept": "text/html"})
            try:
                with self.browser.open(request) as response:
                    page = html.unescape(response.read().decode())
            except HTTPError as answer:
                assert "Location" in answer.headers, f"{url}: {answer.read().decode()}"
                url, form = urljoin(url, answer.headers["Location"]), None
                continue
            if link := re.search(r'href="(/login/provider[^"]*)', page):
                url = urljoin(url, link[1])
            elif "<button" in page:
                form = dict(re.findall(r'name="(csrf)" value="(\w+)', page), login="ada", allow="yes", code=code)
            else:
                break
        return url
