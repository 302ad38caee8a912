"""The text of the Scrapy spider that goes around an exported module."""

from __future__ import annotations

from ilpwrap import limits
from ilpwrap.sources.content import charset_of
from ilpwrap.sources.hosts import retry_after
from ilpwrap.sources.links import link_resolver
from ilpwrap.sources.redaction import redact_in

SPIDER_HELPERS = (charset_of, link_resolver, redact_in, retry_after)
SCRAPY_VERSION = (2, 20)  # the oldest in which the spider's manners are tested
_VERSION_TEXT = ".".join(map(str, SCRAPY_VERSION))
SPIDER = f'''
# An older Scrapy would start no request, or would crawl without robots.txt.
if scrapy.version_info < {SCRAPY_VERSION}:
    raise SystemExit("This spider needs a newer Scrapy. Run: pip install 'scrapy>={_VERSION_TEXT}'")


class RobotsOrNothing:
    """Scrapy takes a robots.txt that it cannot get to allow everything. RFC 9309 says nothing."""

    def process_response(self, request, response):
        has_failed = response.status == 429 or response.status >= 500
        return (has_failed and self.process_exception(request, None)) or response

    def process_exception(self, request, exception):
        if request.meta.get("is_robotstxt_request"):
            return scrapy.http.Response(request.url, body=b"User-agent: *\\nDisallow: /")


class Pace:
    """Waits as long as a host asks, by Crawl-delay or Retry-After.

    A host whose Retry-After is too long is left alone.
    """

    @classmethod
    def from_crawler(cls, crawler):
        pace = cls()
        crawler.signals.connect(pace.read_crawl_delay, scrapy.signals.robots_parsed)
        pace.user_agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"]
        return pace

    def __init__(self):
        self.paused_until, self.crawl_delays, self.last_request = {{}}, {{}}, {{}}

    def read_crawl_delay(self, robotparser, request):
        self.crawl_delays[host_of(request.url)] = robotparser.crawl_delay(self.user_agent) or 0

    async def process_request(self, request):
        import asyncio
        import time

        host, now = host_of(request.url), time.time()
        pause = self.paused_until.get(host, 0) - now
        if pause > {limits.FETCH_SECONDS:g}:
            raise scrapy.exceptions.IgnoreRequest("the host asks for a pause")
        gap = self.last_request.get(host, 0) + self.crawl_delays.get(host, 0) - now
        wait = max(pause, gap, 0)
        self.last_request[host] = now + wait
        await asyncio.sleep(wait)

    def process_response(self, request, response):
        import logging
        import time

        asked = retry_after((response.headers.get("Retry-After") or b"").decode("latin-1"))
        if asked and response.status >= 300:
            logging.warning("%s asks to wait %.0f s", request.url, asked)
            self.paused_until[host_of(request.url)] = time.time() + asked
        return response


def host_of(url):
    from urllib.parse import urlsplit

    return urlsplit(url).netloc.rpartition("@")[2]


def redact_log(record):
    record.msg, record.args = redact_in(record.getMessage()), ()
    return True


class WrapperSpider(scrapy.Spider):
    """scrapy runspider THIS_FILE -a urls="URL URL..." [-a follow=FIELD] -O records.jsonl

    `follow` names a field of links, such as a listing's next page. They are followed on their host.
    It needs Scrapy {_VERSION_TEXT} or later.
    """

    name = "wrapper"
    urls = ""
    follow = ""
    custom_settings = {{
        "ROBOTSTXT_OBEY": True,
        # Scrapy retries at 550 and redirects at 600. The first sees only the last answer, and
        # the second sees each.
        "DOWNLOADER_MIDDLEWARES": {{RobotsOrNothing: 150, Pace: 610}},
        "CONCURRENT_REQUESTS": 1,  # so that no request is under way when a pause is asked for
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_START_DELAY": 1.0,
        # Each of these listens on a port, and runs the code that it is sent.
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }}

    async def start(self):
        import logging

        for handler in logging.root.handlers:
            handler.addFilter(redact_log)
        for url in self.urls.split():
            yield scrapy.Request(url)

    def parse(self, response):
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        page = Page(response.url, response.body, response.url, charset_of(content_type))
        for record in extract(page.content, page.url, page.encoding):
            yield {{"_page": page.name, **record}}
            if links := record.get(self.follow):
                resolve = link_resolver(page, parse(page, PARSER))
                for link in map(resolve, links if isinstance(links, list) else [links]):
                    if link and host_of(link) == host_of(response.url):
                        yield scrapy.Request(link)
'''
