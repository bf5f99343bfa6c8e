"""What counts as a secret, and its masking in text, files and shell lines. All tokens are made up."""

import base64
import json
import os
import shlex
import subprocess
import tracemalloc
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.masking import files
from benchlab.masking.finding import is_secret
from benchlab.masking.secrets import Secrets, known
from benchlab.masking.shell import with_variables
from benchlab.results.masking import mask_document, mask_options, restore_options
from benchlab.text import log_tail
from benchlab.workflows.building import run_build
from benchlab.worktree import Worktree

CORE = "Zq7Zq7"
"""Every spelling of a generated secret keeps these characters, apart from base64."""

PIECES = st.text(" '\"\\$`/%&+=:@{}*<é€😀ab1", max_size=6)
VALUES = st.builds(lambda start, end: f"k{start}{CORE}{end}k", PIECES, PIECES)
AROUND = st.text(" \n'\"=/:xy0é", max_size=20)
SPELLERS = st.sampled_from(
    [
        str,
        repr,
        json.dumps,
        shlex.quote,
        quote,
        quote_plus,
        lambda value: quote(value, safe=""),
        lambda value: shlex.quote(shlex.quote(value)),
    ]
)


@pytest.fixture(autouse=True)
def _forget_secrets():
    known.cache_clear()
    yield
    known.cache_clear()


def new_process(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    known.cache_clear()


@pytest.mark.parametrize(
    "name", ["API_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY", "apikey", "DB_PASS", "GH_TOKEN_2"]
)
def test_secret_names(name):
    assert is_secret(name, "fake-value")


@pytest.mark.parametrize(
    "setting",
    [
        "MAX_TOKENS=1000000",
        "TOKENIZERS_PARALLELISM=false",
        "SSH_AUTH_SOCK=/tmp/agent.1",
        "SORT_KEY=surname",
        "PWD=/home/nobody",
        "TOKEN=1",
        "REQUIRE_AUTH=true",
        "eos_token=<|endoftext|>",
        "ns_per_token=1250000",
        "LLVM_PASS=inline",
        f"SIGNING_KEY={__file__}",
    ],
)
def test_harmless_settings(setting):
    assert not is_secret(*setting.split("="))


@given(VALUES, SPELLERS, AROUND, AROUND)
def test_any_spelling_is_masked_once_and_comes_back(value, spell, before, after):
    text = before + spell(value) + after
    secrets = Secrets({"API_TOKEN": value})
    masked = secrets.mask(text)
    assert CORE not in masked
    assert secrets.mask(masked) == masked
    assert Secrets({"API_TOKEN": value}).unmask(masked) == text


@given(VALUES, VALUES)
def test_two_secrets_of_one_name_stay_two(first, second):
    secrets = Secrets({})
    secrets.learn([{"token": first}, {"token": second}])
    assert (secrets.mask(first) == secrets.mask(second)) == (first == second)


@given(st.text())
def test_any_text_can_be_searched_and_masked(text):
    secrets = Secrets({})
    line = f"API_TOKEN={text} tool --password {text} https://ci:{text}@host"
    secrets.learn(line)
    assert secrets.mask(secrets.mask(line)) == secrets.mask(line)


@settings(max_examples=60)
@given(VALUES, SPELLERS, st.binary(max_size=40), st.integers(1, 30))
def test_a_file_is_masked_wherever_its_blocks_end(tmp_path, value, spell, around, block):
    with pytest.MonkeyPatch.context() as patch:
        new_process(patch, API_TOKEN=value)
        patch.setattr(files, "BLOCK_BYTES", block)
        true = around + spell(value).encode() + around
        (tmp_path / "log").write_bytes(true)
        files.mask_in_place(tmp_path)
    masked = (tmp_path / "log").read_bytes()
    assert CORE.encode() not in masked
    assert all(new in (old, ord("*")) for old, new in zip(true, masked, strict=True))
    assert masked.startswith(around)
    assert masked.endswith(around)


@settings(max_examples=40)
@given(VALUES, AROUND, AROUND)
def test_a_line_to_paste_takes_its_secret_from_the_environment(value, before, after):
    words = [value, before + value + after, before]
    with pytest.MonkeyPatch.context() as patch:
        new_process(patch, API_TOKEN=value)
        line = with_variables(shlex.join(["printf", "%s|", *words]))
        printed = subprocess.check_output(["sh", "-c", line])
    assert CORE not in line
    assert printed.decode() == "|".join([*words, ""])


@pytest.mark.parametrize(
    "line",
    [
        "API_TOKEN=fake_1234 ./tool",
        "env A=1 DB_PASSWORD='fake 1234' ./tool",
        'export HF_TOKEN="fake\\"1234"; ./tool',
        "sh -c 'API_TOKEN=fake_1234 ./tool'",
        "./tool --api-key fake_1234 --fast",
        "./tool --password=fake",
        "./tool --env=API_TOKEN=fake_1234",
        "curl -H 'Authorization: Bearer fake_1234' -H 'X-Api-Key: fake_5678' localhost",
        """curl -d '{"password": "fake_1234"}' localhost""",
        "curl 'http://localhost/?access_token=fake_1234&page=2'",
        "git clone https://ci:fake@1234@example.invalid/x.git",
        "git clone https://ci:fake/1234@example.invalid/x.git",
        "git clone https://fake_12345678901234567890@example.invalid/x.git",
        "git clone https://fake_1234@example.invalid/x.git",
        "redis-cli -u redis://:fake%2F1234@localhost",
        "bench.cmd 'tool {token}' --scan token=fake_1234,fake_5678",
    ],
)
def test_secrets_on_a_command_line(line):
    secrets = Secrets({})
    secrets.learn(line)
    masked = secrets.mask(line)
    assert "fake" not in masked
    assert "34" not in masked
    assert secrets.unmask(masked) == line


@pytest.mark.parametrize(
    "line",
    [
        'API_TOKEN=$TOKEN ./tool --token "${HF_TOKEN}" --password $(cat file) --secret {secret}',
        "llama --max-tokens 1000000 --eos-token '<|endoftext|>' --no-password database",
        "git clone ssh://git@example.invalid/x.git http://localhost:8080/users/a@example.invalid",
        "skopeo inspect docker://debian:stable@sha256:0123abcd",
        "curl https://ci:$PASSWORD@example.invalid",
    ],
)
def test_command_lines_without_secrets(line):
    secrets = Secrets({})
    secrets.learn(line)
    assert secrets.mask(line) == line


def test_common_values_are_masked_only_after_their_names():
    secrets = Secrets({"POSTGRES_PASSWORD": "postgres", "TOKEN": "abc", "PIN_TOKEN": "123456"})
    innocent = "/usr/lib/postgresql abc TOKEN=abcd 0.123456 s, 123456.5 s, 91234567 B"
    assert secrets.mask(innocent) == innocent
    assert secrets.mask("TOKEN=abc pin 123456.") == "TOKEN=***{TOKEN} pin ***{PIN_TOKEN}."


def test_output_gives_away_secrets_that_no_variable_has():
    output = "GET https://ci:fake_1@host/\nNPM_TOKEN=fake_2345\n> Authorization: Basic fake_3\n"
    assert "fake" not in Secrets({}).mask(output)


def test_each_line_of_a_key_and_its_base64_are_masked():
    key = "-----BEGIN-----\nfakefakefakefake1111\nfakefakefakefake2222\n"
    secrets = Secrets({"DEPLOY_KEY": key})
    assert "fake" not in secrets.mask("".join(f"> {line}\r\n" for line in key.splitlines()))
    assert secrets.mask(base64.b64encode(key.encode()).decode()).startswith("***{DEPLOY_KEY:")


def test_a_tail_has_no_part_of_a_secret(tmp_path, monkeypatch):
    new_process(monkeypatch, API_TOKEN="fake_" + "9" * 40)
    secret = os.environ["API_TOKEN"]
    (tmp_path / "log").write_text(f"error: {'x' * 470}{secret}\n{secret}{'y' * 3980}")
    assert "9" not in log_tail(tmp_path / "log")


def test_a_large_log_is_masked_in_little_memory(tmp_path, monkeypatch):
    new_process(monkeypatch, API_TOKEN="fake_1234")
    (tmp_path / "log").write_bytes((b"x" * 999_999 + b"fake_1234") * 30)
    tracemalloc.start()
    files.mask_in_place(tmp_path / "log")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * files.BLOCK_BYTES
    assert (tmp_path / "log").read_bytes().count(b"x*********") == 30


def test_masking_a_folder_changes_no_file_that_it_links_to(tmp_path, monkeypatch):
    new_process(monkeypatch, API_TOKEN="fake_1234")
    own, work = tmp_path / "own", tmp_path / "work"
    own.write_text("fake_1234")
    work.mkdir()
    (work / "soft").symlink_to(own)
    (work / "hard").hardlink_to(own)
    files.mask_in_place(work)
    assert (own.read_text(), (work / "hard").read_text()) == ("fake_1234", "*********")


def test_a_record_keeps_its_own_words_and_numbers():
    case = {"name": "a", "primary": "throughput", "metrics": {"throughput": {"samples": [123456]}}}
    secrets = Secrets({"A_TOKEN": "throughput", "B_TOKEN": "123456"})
    assert mask_document({"cases": [case]}, secrets) == {"cases": [case]}


def test_a_param_that_a_harness_reports_is_no_secret_for_its_name():
    case = {"name": "Lex", "launch": "go test", "params": {"token": "identifier"}}
    assert mask_document(case, Secrets({})) == case


def test_a_build_lines_secret_is_asked_for_only_by_a_new_build(tmp_path, monkeypatch):
    stored = mask_options({"checkout": {"build": "NPM_TOKEN=fake_1234 env >seen"}})
    new_process(monkeypatch)
    line = restore_options(stored, {})["checkout"]["build"]
    tree = Worktree(tmp_path, tmp_path / "repo", "0" * 40, line)
    with pytest.raises(BadInput, match="Set the variable NPM_TOKEN"):
        run_build(tree, {}, 60, tmp_path)
    new_process(monkeypatch, NPM_TOKEN="fake_renewed")
    run_build(tree, {}, 60, tmp_path)
    assert "NPM_TOKEN=fake_renewed\n" in (tmp_path / "seen").read_text()


def test_options_come_back_from_the_variables_that_the_refusal_names(monkeypatch):
    new_process(monkeypatch, API_TOKEN="fake_inherited")
    options = {
        "command": ["tool {token} --url https://ci:fake_url@host"],
        "env": {"API_TOKEN": "fake_overruled", "DB_PASSWORD": "ab"},
        "scan": {"token": "fake_first,cd", "tokens": "128,256"},
    }
    stored = mask_options(options)
    assert "fake" not in json.dumps(stored)
    assert stored["scan"] == {"token": "***{token},***{token_2}", "tokens": "128,256"}
    new_process(monkeypatch, DB_PASSWORD="ab", token="fake_first", token_2="cd")
    with pytest.raises(BadInput, match="Set the variable URL_PASSWORD and API_TOKEN_2,"):
        restore_options(stored, {})
    new_process(monkeypatch, URL_PASSWORD="fake_url", API_TOKEN_2="fake_overruled")
    assert restore_options(stored, {}) == options
