"""The comments of the current pull or merge request, through the API of GitHub or GitLab."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import requests

from benchlab.errors import BadInput, LabFault
from benchlab.results import store
from benchlab.text import clipped

TIMEOUT = 30.0
PAGE_SIZE = 100
MAX_PAGES = 100
UNNAMED_WAIT = 60.0
"""GitHub asks for this pause after a rate limit that names none."""


class Refused(LabFault):
    """The service did not do what was asked. `retry_after` is None if it never would."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Comment:
    id: int
    body: str
    author: str | None
    """The user's name, or None for a bot of GitHub, whose token cannot ask who it is."""


class Forge(ABC):
    api_variable: str
    token_variable: str
    token_advice: str
    edit_method: str
    login_key: str

    def __init__(self, number: int | None) -> None:
        self._named_number = number
        self._api = _variable(self.api_variable).rstrip("/")

    @property
    @abstractmethod
    def thread(self) -> str | None:
        """The path of the request's comments, or None if the job belongs to no open request."""

    @property
    @abstractmethod
    def job_link(self) -> str | None:
        """The page that has the job's artifacts."""

    @abstractmethod
    def _comment(self, entry: Any) -> Comment: ...

    @abstractmethod
    def _path_of(self, comment: Comment) -> str: ...

    def own_comments(self, start: str) -> list[Comment]:
        """The comments that begin with this text, oldest first. Anybody could have copied it."""
        comments = map(self._comment, self._pages(str(self.thread)))
        marked = [each for each in comments if each.body.startswith(start)]
        own = [each for each in marked if each.author is None or each.author == self._login]
        return sorted(own, key=lambda each: each.id)

    def post(self, body: str) -> None:
        self._call("POST", str(self.thread), json={"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._call(self.edit_method, self._path_of(comment), json={"body": body})

    def delete(self, comment: Comment) -> None:
        self._call("DELETE", self._path_of(comment))

    @cached_property
    def _login(self) -> str | None:
        try:
            return str(self._call("GET", "/user").json()[self.login_key])
        except Refused as error:
            if error.retry_after is not None:
                raise
            return None

    def _pages(self, path: str, **query: str) -> Iterator[Any]:
        """Pages are asked for by number, so that no header can send the token elsewhere."""
        for page in range(1, MAX_PAGES + 1):
            response = self._call(
                "GET", path, params={**query, "per_page": PAGE_SIZE, "page": page}
            )
            yield from response.json()
            if "next" not in response.links and not response.headers.get("X-Next-Page"):
                return

    def _call(self, method: str, path: str, **content: Any) -> requests.Response:
        try:
            response = requests.request(
                method, self._api + path, auth=self._authorise, timeout=TIMEOUT, **content
            )
        except requests.RequestException as error:
            raise Refused(f"{self._api} cannot be reached: {type(error).__name__}.", 1) from error
        if response.ok:
            return response
        wait = _wait_after(response)
        said = clipped(" ".join(response.text.split()), 200)
        is_forbidden = wait is None and response.status_code in (401, 403, 404)
        message = f"{method} {path} gave status {response.status_code}: {said}"
        raise Refused(f"{message} {self.token_advice}" if is_forbidden else message, wait)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """A plain header would be replaced by an entry in `.netrc`."""
        token = os.environ.get(self.token_variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(f"{self.token_variable} holds no token. {self.token_advice}")
        request.headers["Authorization"] = f"Bearer {token}"
        return request


class GitHub(Forge):
    api_variable = "GITHUB_API_URL"
    token_variable = "GITHUB_TOKEN"
    token_advice = (
        "The job needs the permission `pull-requests: write`. A fork's job never has it, and "
        "`bench.init --ci github` writes a second workflow that comments there."
    )
    edit_method = "PATCH"
    login_key = "login"

    def __init__(self, number: int | None) -> None:
        super().__init__(number)
        self._name = _variable("GITHUB_REPOSITORY")
        self._event = {} if number else store.read_json(Path(_variable("GITHUB_EVENT_PATH")))

    @cached_property
    def thread(self) -> str | None:
        number = self._named_number or self._number_in_event()
        return f"/repos/{self._name}/issues/{int(number)}/comments" if number else None

    @property
    def job_link(self) -> str | None:
        run = self._event.get("workflow_run", {}).get("id") or os.environ.get("GITHUB_RUN_ID")
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        return f"{server}/{self._name}/actions/runs/{run}" if run else None

    def _number_in_event(self) -> Any:
        """The event of a fork's workflow run names no request, and its artifact could name any."""
        event, run = self._event, self._event.get("workflow_run")
        if "pull_request" in event.get("issue", ()):
            return event["issue"]["number"]
        if not run:
            return event.get("pull_request", {}).get("number") or event.get("number")
        head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
        pulls = self._pages(f"/repos/{self._name}/pulls", state="open", head=head)
        return next((it["number"] for it in pulls if it["head"]["sha"] == run["head_sha"]), None)

    def _comment(self, entry: Any) -> Comment:
        user = entry.get("user", {"type": "Bot"}) or {"login": ""}  # A deleted user is null.
        is_bot = user.get("type") == "Bot" or user["login"].endswith("[bot]")
        return Comment(int(entry["id"]), entry.get("body") or "", None if is_bot else user["login"])

    def _path_of(self, comment: Comment) -> str:
        return f"/repos/{self._name}/issues/comments/{comment.id}"


class GitLab(Forge):
    api_variable = "CI_API_V4_URL"
    token_variable = "GITLAB_TOKEN"
    token_advice = "It must be an access token with the scope `api`. A job's own cannot comment."
    edit_method = "PUT"
    login_key = "username"

    @cached_property
    def thread(self) -> str | None:
        number = self._named_number or os.environ.get("CI_MERGE_REQUEST_IID")
        if not number:
            return None
        project = os.environ.get("CI_MERGE_REQUEST_PROJECT_ID") or _variable("CI_PROJECT_ID")
        return f"/projects/{project}/merge_requests/{number}/notes"

    @property
    def job_link(self) -> str | None:
        return os.environ.get("CI_JOB_URL")

    def _comment(self, entry: Any) -> Comment:
        return Comment(int(entry["id"]), entry["body"], entry["author"]["username"])

    def _path_of(self, comment: Comment) -> str:
        return f"{self.thread}/{comment.id}"


def current(number: int | None) -> Forge:
    """The service whose job this is. `number` names a request in place of the job's own."""
    for service in (GitHub, GitLab):
        if os.environ.get(service.api_variable):
            return service(number)
    raise BadInput(
        "results.comment is for a CI job, and neither GITHUB_API_URL nor CI_API_V4_URL is set. "
        "--dry-run prints the comment."
    )


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise BadInput(f"results.comment needs the variable {name}, which the CI service sets.")
    return os.environ[name]


def _wait_after(response: requests.Response) -> float | None:
    """The seconds after which the same call may work. Both services name a rate limit's end."""
    headers, status = response.headers, response.status_code
    if headers.get("Retry-After", "").isdecimal():
        return float(headers["Retry-After"])
    reset = headers.get("X-RateLimit-Reset", "")
    if status in (403, 429) and headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    if status == 429:
        return UNNAMED_WAIT
    return 1 if status >= 500 else None
