"""The one place where a URL becomes fit to show or store."""

from __future__ import annotations

import re

# On the web a user name alone may be a token. Elsewhere it may be a file's or a container's name.
# The last form has a password with a bare / ? or #, which makes the URL invalid but no less secret.
_USERINFO = (
    r"(?i)(?:(?<=http://)|(?<=https://))[^/?#]*@"
    r"|(?<=://)[^/?#:\[]*:(?!:)(?:[^/?#]*@|(?!\d*(?:[/?#]|$))[^@]*@)"
)
_PAGING = r"[\w.-]{0,40}(?:pag(?:e|ing|ination)|next|prev(?:ious)?|continuation|resumption|cursor)"
_SECRET_NAME = (
    rf"(?!{_PAGING}[-_.]?token)"
    r"(?:[\w.\[%-]{0,40}?"
    r"(?:token|secret|passw(?:or)?d|passphrase|signature|credentials?|authorization|jwt"
    r"|sess(?:ion)?[-_]?id|(?:api|app|access|auth|secret|private|session|subscription)[-_]?key)"
    r"(?:\]|%5D)?"
    r"|auth|pass|pwd?|sig"
    # These often name a page, so they are secrets only with a long value.
    r"|(?:key|sid|session)(?=(?:=|%3D)[\w-]{20}))"
)
# In the query or fragment; in the path; and in a URL that is the value of a parameter.
_SECRET = (
    rf"(?i)([?&#]{_SECRET_NAME}=)[^&#]+"
    rf"|(;{_SECRET_NAME}=)[^?&#;/]+"
    rf"|((?:%3F|%26){_SECRET_NAME}%3D)(?:(?!%26)[^&#])+"
)


def redact(url: str) -> str:
    """A URL without its user, password and secret values. Any other name is left as it is."""
    if "://" not in url:
        return url
    url = without_userinfo(url)
    return re.sub(_SECRET, r"\1\2\3REDACTED", url) if "=" in url else url


def redact_in(message: str) -> str:
    """A message with each of its URLs redacted."""
    return re.sub(r"\b\w{2,20}://\S*[^\s:.,'\")>]", lambda url: redact(url[0]), message)


def without_userinfo(url: str) -> str:
    return re.sub(_USERINFO, "", url) if "@" in url else url
