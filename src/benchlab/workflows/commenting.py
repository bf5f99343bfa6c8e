"""`results.comment`: keeps one comment on a request, which tells its latest verdict."""

import hashlib
import time
from collections.abc import Callable

from benchlab.results.answer import Answer
from benchlab.results.store import slug
from benchlab.workflows.forges import Forge, Refused

ATTEMPTS = 4
MAX_WAIT = 90.0
"""A job does not wait longer than this for the end of a rate limit."""
MAX_REMEMBERED = 1000
"""The most cases that a comment's mark names, to keep it within GitHub's 65,536 characters."""

_ALARMS = ("regressed", "failed")
_NEWS = (*_ALARMS, "accepted", "improved", "removed", "fixed")


def has_news(answer: Answer) -> bool:
    """Noise, and changes outside the gate, are no reason to address the reviewers."""
    comparison = answer.comparison
    has_other_output = any(finding.outputs_differ for finding in comparison.gating)
    has_changed = any(line.kind in _NEWS for line in answer.all_lines)
    return has_changed or has_other_output or bool(comparison.failures or comparison.loosened)


def publish(forge: Forge, answer: Answer, text: str, key: str, say: Callable[[str], None]) -> str:
    """Returns what was done. Each attempt reads the comments again, so none is posted twice."""
    for attempt in range(1, ATTEMPTS):
        try:
            return _publish(forge, answer, text, key)
        except Refused as error:
            if error.retry_after is None or error.retry_after > MAX_WAIT:
                raise
            wait = max(error.retry_after, attempt)
            say(f"{error} Trying again in {wait:.0f} s.")
            time.sleep(wait)
    return _publish(forge, answer, text, key)


def _publish(forge: Forge, answer: Answer, text: str, key: str) -> str:
    if not forge.thread:
        return "This job belongs to no open request's newest commit, so there is no comment."
    start = f"<!-- benchlab {slug(key)}: "
    alarms = _alarms(answer)
    body = f"{start}{' '.join(alarms)} -->\n{text}"
    earlier = forge.own_comments(start)
    if not earlier and not has_news(answer):
        return "Nothing changed, so there is no comment."
    if earlier and set(alarms) <= set(earlier[-1].body.partition("\n")[0].split()):
        forge.edit(earlier.pop(), body)
        done = "Edited the comment."
    else:
        forge.post(body)  # An edit would notify nobody.
        done = "Posted a comment."
    for comment in earlier:
        try:
            forge.delete(comment)
        except Refused:
            forge.edit(comment, "A later comment has the benchmarks' verdict.")
    return done


def _alarms(answer: Answer) -> list[str]:
    """A short digest of each case that fails the gate, by which the next push knows a new one."""
    names = {line.name for line in answer.all_lines if line.kind in _ALARMS}
    subjects = [*answer.comparison.cases, *answer.comparison.unmatched]
    labels = {each.label for each in subjects if answer.names.of(each) in names}
    digests = (hashlib.sha256(ascii(label).encode()).hexdigest()[:8] for label in labels)
    return sorted(digests)[:MAX_REMEMBERED]
