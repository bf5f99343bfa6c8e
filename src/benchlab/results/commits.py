"""A commit as people know it: its short hash, its author, and its page on a forge."""

import re
import string
from urllib.parse import quote

from benchlab.results.record import Provenance

_REMOTE = re.compile(
    r"""(?: (?P<web>https?://) (?:[^/]*@)? | (?:ssh|git|git\+ssh):// (?:[^/]*@)? | [\w.-]+@ )
        (?P<host> [\w-]+ (?:\.[\w-]+)+ )
        (?: (?P<port>:\d+)? / | : )
        (?P<path> [\w~][\w.~%/-]*? ) (?:\.git)? /?""",
    re.VERBOSE | re.ASCII,
)


def short(revision: str) -> str:
    """A commit's hash in ten digits. Any other revision is left as it is."""
    digits, _, changes = revision.partition("-")
    if len(digits) not in (40, 64) or digits.strip(string.hexdigits):
        return revision
    return f"{digits[:10]}-dirty" if changes else digits[:10]


def web_address(remote: str) -> str:
    """The page of a remote's repository, without credentials. A folder or an alias has none."""
    match = _REMOTE.fullmatch(remote.strip()[:2000])
    if not match:
        return ""
    port = match["port"] if match["web"] and match["port"] else ""
    return f"{match['web'] or 'https://'}{match['host']}{port}/{match['path']}"


def link_to(commit: Provenance) -> str:
    """The commit's page. The address is checked again, because a pulled record may hold any."""
    address = web_address(commit.forge)
    word = "commits" if "//bitbucket.org/" in address else "commit"
    return address and f"{address}/{word}/{quote(commit.commit, safe='')}"


def mail_to(commit: Provenance) -> str:
    """A link that writes to the author about this commit."""
    address = commit.author.rpartition("<")[2].removesuffix(">")
    subject = quote(f"{short(commit.commit)}: {commit.subject}", safe="", errors="replace")
    recipient = quote(address, safe="@+", errors="replace")
    return f"mailto:{recipient}?subject={subject}" if "@" in address else ""
