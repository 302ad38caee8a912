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
    r"|(?:access|auth|login|security|verification)[-_]?code"
    r"|sess(?:ion)?[-_]?id|(?:api|app|access|auth|secret|private|session|subscription)[-_]?key)"
    r"(?:\]|%5D)?"
    r"|auth|otp|pass|pwd?|sig"
    r"|(?:key|sid|session)(?=(?:=|%3D)[\w-]{20}))"
)
# These may be secrets, or may be all that tells two pages apart, so a digest takes their place.
_DOUBTFUL_NAME = r"(?:access|code|key|sid|session)"
# In the query or fragment; in the path; and in a URL that is the value of a parameter.
_PARAMETER = (
    r"(?i)([?&#]{name}=)(?!REDACTED)[^&#]+"
    r"|(;{name}=)(?!REDACTED)[^?&#;/]+"
    r"|((?:%3F|%26){name}%3D)(?!REDACTED)(?:(?!%26)[^&#])+"
)
_SECRET = _PARAMETER.format(name=_SECRET_NAME)
_DOUBTFUL = _PARAMETER.format(name=_DOUBTFUL_NAME)


def redact(url: str) -> str:
    """A URL without its user, password and secret values. Any other name is left as it is."""
    if "://" not in url:
        return url
    url = without_userinfo(url)
    if "=" not in url:
        return url
    return re.sub(_DOUBTFUL, _with_digest, re.sub(_SECRET, r"\1\2\3REDACTED", url))


def _with_digest(parameter: re.Match[str]) -> str:
    from hashlib import sha256

    digest = sha256(parameter[0].encode(errors="replace")).hexdigest()[:10]
    return f"{parameter[1] or parameter[2] or parameter[3]}REDACTED-{digest}"


def redact_in(message: str) -> str:
    """A message with each of its URLs redacted."""
    return re.sub(r"\b\w{2,20}://\S*[^\s:.,'\")>]", lambda url: redact(url[0]), message)


def without_userinfo(url: str) -> str:
    return re.sub(_USERINFO, "", url) if "@" in url else url
