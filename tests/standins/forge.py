"""The comment APIs of GitHub and GitLab on loopback, written from their REST references."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-that-writes-0123456789"
READING_TOKEN = "token-that-reads-0123456789"
MAX_BODY = {"github": 65_536, "gitlab": 1_000_000}
THREAD = {
    "github": "/repos/team/tool/issues/7/comments",
    "gitlab": "/projects/3/merge_requests/7/notes",
}
COMMENT = {"github": "/repos/team/tool/issues/comments", "gitlab": THREAD["gitlab"]}
HEAD_SHA = "a" * 40


class Forge:
    """One service with one open request. `faults` holds the answers to the next calls."""

    def __init__(self, service, folder):
        self.service = service
        self.event = folder / "event.json"
        self.event.write_text(json.dumps({"pull_request": {"number": 7}}))
        self.comments = {}
        self.writes = []
        self.faults = []
        self.loses_next_answer = False
        self._last_id = 0

    def __enter__(self):
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                token = self.headers.get("Authorization", "").removeprefix("Bearer ")
                status, headers, data = forge.answer(self.command, self.path, token, content)
                body = b"" if data is None else json.dumps(data).encode()
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        """What the service's runner sets for a job of the request."""
        url = f"http://127.0.0.1:{self._server.server_port}"
        gitlab = {"CI_API_V4_URL": url, "CI_PROJECT_ID": 3, "CI_MERGE_REQUEST_IID": 7}
        github = {"GITHUB_API_URL": url, "GITHUB_REPOSITORY": "team/tool"}
        own = github | {"GITHUB_EVENT_PATH": self.event} if self.service == "github" else gitlab
        return {"GITHUB_API_URL": "", "no_proxy": "127.0.0.1", self.token_variable: TOKEN} | own

    @property
    def token_variable(self):
        return f"{self.service.upper()}_TOKEN"

    def add(self, body, author="benchmarks"):
        self._last_id += 1
        is_own = author == "benchmarks"
        user = {"login": "github-actions[bot]", "type": "Bot"} if is_own else {"login": author}
        by = {"user": user} if self.service == "github" else {"author": {"username": author}}
        self.comments[self._last_id] = {"id": self._last_id, "body": body, **by}
        return self.comments[self._last_id]

    def bodies(self):
        return [comment["body"] for comment in self.comments.values()]

    def answer(self, method, target, token, content):
        url = urlsplit(target)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if self.faults:
            return *self.faults.pop(0), {"message": "Fault"}
        if token not in (TOKEN, READING_TOKEN):
            return 401, {}, {"message": "Bad credentials"}
        if method == "GET":
            return self._read(url.path, query)
        if token != TOKEN:
            return 403, {}, {"message": "Resource not accessible by integration"}
        answer = self._write(method, url.path, json.loads(content or "{}").get("body", ""))
        is_lost, self.loses_next_answer = self.loses_next_answer, False
        return (502, {}, None) if is_lost else answer

    def _read(self, path, query):
        if path == "/user":  # The token of a GitHub job belongs to no user.
            return (
                (200, {}, {"username": "benchmarks"}) if self.service == "gitlab" else (403, {}, {})
            )
        if path == "/repos/team/tool/pulls":
            pull = {"number": 7, "head": {"sha": HEAD_SHA}}
            return 200, {}, [pull] if query["head"] == "guest:topic" else []
        if path != THREAD[self.service]:
            return 404, {}, {"message": "Not Found"}
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        comments = list(self.comments.values())[:: -1 if self.service == "gitlab" else 1]
        headers = {}
        if page * size < len(comments):
            link = {"Link": f'<{path}?page={page + 1}>; rel="next"'}
            headers = link if self.service == "github" else {"X-Next-Page": page + 1}
        return 200, headers, comments[(page - 1) * size : page * size]

    def _write(self, method, path, body):
        if len(body) > MAX_BODY[self.service]:
            return 422, {}, {"message": "Body is too long"}
        self.writes.append(method)
        if (method, path) == ("POST", THREAD[self.service]):
            return 201, {}, self.add(body)
        match = re.fullmatch(rf"{COMMENT[self.service]}/(\d+)", path)
        comment = self.comments.get(int(match[1])) if match else None
        if comment and method == "DELETE":
            del self.comments[comment["id"]]
            return 204, {}, None
        if comment and method == {"github": "PATCH", "gitlab": "PUT"}[self.service]:
            comment["body"] = body
            return 200, {}, comment
        return 404, {}, {"message": "Not Found"}
