"""The index, the pattern generator and the check, against Python's own search."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.fpga.fmindex import Refusal, fmfile, index, patterns, search, texts
from benchlab.suites.fpga.fmindex.rapl import Rapl
from benchlab.suites.fpga.software import cpu_energy

TEXTS = st.one_of(
    st.binary(min_size=1, max_size=300),
    st.lists(st.sampled_from(b"\0$ab\n"), min_size=1, max_size=300).map(bytes),
)


def array(text):
    return np.frombuffer(bytearray(text), np.uint8)


def occurrences(text, pattern):
    return [at for at in range(len(text)) if text.startswith(pattern, at)]


def as_bytes(drawn):
    return [row.tobytes() for row in texts.as_rows(drawn)]


@given(TEXTS, st.integers(1, 5))
def test_the_index_finds_what_a_scan_finds(text, length):
    built, strings = (
        index.build(array(text)),
        texts.windows(array(text), min(length, len(text))).copy(),
    )
    first, counts = built.count(texts.as_rows(strings))
    found = np.split(built.locate(first, counts), np.cumsum(counts)[:-1])
    assert [sorted(each) for each in found] == [
        occurrences(text, pattern) for pattern in as_bytes(strings)
    ]
    assert (
        search.measure(search.NumpySearcher(built), built.text, strings)["matches"] == counts.sum()
    )


@given(TEXTS, st.integers(1, 4), st.integers(1, 4))
def test_patterns_obey_maxmatches_or_none_can(text, length, most):
    substrings = (text[at : at + length] for at in range(len(text) - length + 1))
    allowed = {
        each for each in substrings if b"\n" not in each and len(occurrences(text, each)) <= most
    }
    if allowed:
        drawn = as_bytes(patterns.draw(index.build(array(text)), 20, length, most, 1))
        assert len(drawn) == 20
        assert set(drawn) <= allowed
    else:
        with pytest.raises(Refusal, match="--lengths"):
            patterns.draw(index.build(array(text)), 20, length, most, 1)


def test_the_only_rare_pattern_is_found_where_chance_would_miss_it():
    built = index.build(array(b"a" * 200_000 + b"b" + b"a" * 1_000_000))
    assert set(as_bytes(patterns.draw(built, 50, 1, 10, 1))) == {b"b"}


def test_the_seed_alone_decides_the_patterns():
    built = index.build(texts.english(5000))
    one, again, other = (as_bytes(patterns.draw(built, 30, 6, 100, seed)) for seed in (1, 1, 2))
    assert one == again != other


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda positions: positions + 1, "is not at position"),
        (lambda positions: positions - 10**6, "is not at position -"),
        (lambda positions: np.append(positions[:-1], positions[-2]), "twice"),
    ],
)
def test_one_wrong_match_in_any_batch_is_caught(monkeypatch, fault, message):
    monkeypatch.setattr(search, "BATCH_MATCHES", 500)
    built = index.build(texts.dna(5000))
    drawn = patterns.draw(built, 100, 3, 1000, 1)
    last = built.count(texts.as_rows(drawn))[0][-2:].tolist()

    class Faulty(search.NumpySearcher):
        def locate(self, first, counts):
            positions = super().locate(first, counts)
            return fault(positions) if first[-2:].tolist() == last else positions

    assert search.measure(search.NumpySearcher(built), built.text, drawn)["matches"] > 10 * 500
    with pytest.raises(Refusal, match=message):
        search.measure(Faulty(built), built.text, drawn)


@pytest.mark.parametrize("symbols", [4, 97, 256])
def test_the_index_is_compact_whatever_the_alphabet(symbols):
    built = index.build(np.random.default_rng(1).integers(symbols, size=100_000, dtype=np.uint8))
    assert sum(each.nbytes for each in vars(built).values()) < 8.1 * 100_000


def test_the_cache_is_reused_and_mended(tmp_path):
    text = texts.dna(3000)
    path = index.cached(text, tmp_path)
    whole, built_at = path.read_bytes(), path.stat().st_mtime_ns
    assert index.cached(text, tmp_path).stat().st_mtime_ns == built_at
    for damaged in (b"", whole[:5000], whole[:1000] + b"?" + whole[1001:]):
        path.write_bytes(damaged)
        assert (index.load(index.cached(text, tmp_path)).text == text).all()
    assert list(tmp_path.iterdir()) == [path]


def plain_fm_file(text):
    suffixes = sorted(range(len(text) + 1), key=lambda at: text[at:])
    bwt, alphabet = bytes((text + b"$")[at - 1] for at in suffixes), b"$" + bytes(sorted(set(text)))
    ends = np.cumsum([bwt.count(symbol) for symbol in alphabet]).tolist()
    numbers = [bound for pair in zip([0, *ends], ends, strict=False) for bound in pair]
    numbers += [
        bwt.count(symbol, 0, row + 1) for row in range(len(bwt)) for symbol in alphabet
    ] + suffixes
    head = struct.pack("<Q", len(bwt)) + bwt + struct.pack("<Q", len(alphabet)) + alphabet
    return head + struct.pack(f"<{len(numbers)}I", *numbers)


@pytest.mark.parametrize(
    "text", [b"a", b"\0 \n\xff\0", texts.english(4000).tobytes()], ids=["one", "odd", "long"]
)
def test_the_fm_file_has_the_originals_layout(tmp_path, text):
    size = fmfile.write(array(text), tmp_path / "text.fm")
    assert (tmp_path / "text.fm").read_bytes() == plain_fm_file(text)
    assert size == (tmp_path / "text.fm").stat().st_size


def test_fpga_index_writes_beside_the_text_and_loses_nothing(user):
    text = user.write("fruit", "banana")
    assert "199 bytes" in user("fpga.index", "fruit").out
    assert text.with_suffix(".fm").read_bytes()[8:15] == b"annb$aa"
    assert "would replace" in user("fpga.index", "fruit", "--out", "fruit", status=2).err
    user.write("fruit", "5$")
    assert "'$' at byte 1" in user("fpga.index", "fruit", status=2).err
    assert text.with_suffix(".fm").stat().st_size == 199


def test_rapl_adds_up_packages_across_a_wrap(tmp_path):
    """On a synthetic copy of /sys/class/powercap."""
    zones = {
        "intel-rapl:0": "package-0",
        "intel-rapl:0:0": "core",
        "intel-rapl:1": "package-1",
        "intel-rapl:2": "psys",
    }
    for zone, name in zones.items():
        (tmp_path / zone).mkdir()
        for file, content in {
            "name": name,
            "energy_uj": "9000000",
            "max_energy_range_uj": "10000000",
        }.items():
            (tmp_path / zone / file).write_text(f"{content}\n")
    with (rapl := Rapl(tmp_path)).counting():
        for zone in zones:
            (tmp_path / zone / "energy_uj").write_text(
                "9500000" if zone.endswith("1") else "1000000"
            )
    metrics, unreliable = cpu_energy(
        {"joules": rapl.joules, "seconds": {"count": 0.1, "locate": 0.4}}
    )
    assert ({name: metric.value for name, metric in metrics.items()}, unreliable) == (
        {"cpu_power": 5, "cpu_energy": 2.5},
        None,
    )
    assert "Raise --count" in cpu_energy({"joules": 0.1, "seconds": {"host": 0.002}})[1]

    (tmp_path / "intel-rapl:1" / "energy_uj").unlink()
    with (unreadable := Rapl(tmp_path)).counting():
        (tmp_path / "intel-rapl:0" / "energy_uj").write_text("2000000")
    assert cpu_energy({"joules": unreadable.joules, "seconds": {}}) == ({}, None)
