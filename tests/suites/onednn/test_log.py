import gzip
import tracemalloc

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.suites.onednn.call import is_reference
from benchlab.suites.onednn.lines import Unreadable, parse_line
from benchlab.suites.onednn.log import read_log, total
from tests.suites.onednn.samples import MATMUL, REORDER, SOFTMAX, call, line
from tests.support import shared

LOG = line(MATMUL, 2) + line(REORDER, 0.5) + line(MATMUL, 4)


def read(tmp_path, content):
    path = tmp_path / "app.log"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_log(str(path))


def figures(log):
    return {
        each.prim_kind: (cost.calls, cost.total_ms, cost.min_ms, cost.max_ms)
        for each, cost in log.costs.items()
    }


@pytest.mark.parametrize(
    "start",
    [
        "dnnl_verbose,",
        "onednn_verbose,",
        "onednn_verbose,1798195501720.248047,",
        "onednn_verbose,primitive,",
        "onednn_verbose,1798195502666.170898,primitive,",
        "onednn_verbose,v0,primitive,",
        "onednn_verbose,v1,1798195514889.592041,primitive,",
        "[rank0] onednn_verbose,v1,primitive,",
        "[1,3]<stdout>:onednn_verbose,v1,primitive,",
        "Epoch 1, loss 0.25onednn_verbose,v1,primitive,",
        "app_verbose,on: onednn_verbose,v1,primitive,",
    ],
)
def test_every_layout_gives_the_same_call(tmp_path, start):
    text = f"{start}exec,{MATMUL},1e-05\n"
    assert parse_line(text) == (call(MATMUL), 1e-05)
    assert figures(read(tmp_path, text * 2)) == {"matmul": (2, 2e-05, 1e-05, 1e-05)}


def test_the_oldest_layout_has_no_engine():
    found = parse_line(
        "mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nchw out:f32_nChw8c,num:1,2x16x7x7,0.5"
    ).call
    assert (found.engine, found.prim_kind, found.shapes) == ("cpu", "reorder", "2x16x7x7")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n  "),
        lambda text: text.replace("\n", "\x1b[0m\n\x1b[32m"),
        lambda text: text.replace("\n", "", 1),
        lambda text: text.rstrip(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: b"caf\xe9 \x00\n" + text.encode(),
        lambda text: "x" * 3_000_000 + text,
        lambda text: "\0" * 100_001 + text,
        lambda text: gzip.compress(text.encode()),
        lambda text: gzip.compress(text[:100].encode()) + gzip.compress(text[100:].encode()),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, save):
    log = read(tmp_path, save(LOG))
    assert (figures(log), log.unread) == (
        {"matmul": (2, 6, 2, 4), "reorder": (1, 0.5, 0.5, 0.5)},
        [],
    )


@given(st.integers(len("onednn_verb"), len(line(MATMUL, "")) - 1))
def test_a_line_that_is_cut_anywhere_is_unreadable(length):
    with pytest.raises(Unreadable):
        parse_line(line(MATMUL)[:length])


@given(
    st.lists(
        st.sampled_from([*line(MATMUL).split(","), "graph", "info", "nan", "", "dnnl_verbose"]),
        max_size=14,
    )
)
def test_any_fields_give_a_call_or_a_reason(fields):
    try:
        timed = parse_line(",".join(["onednn_verbose", *fields]))
    except Unreadable as error:
        timed = str(error)
    assert timed is None or isinstance(timed, str) or timed.call.engine == "cpu"


@pytest.mark.parametrize("time", ["nan", "inf", "-1", "", "0.5Epoch"])
def test_a_known_call_with_a_bad_time_is_unread(tmp_path, time):
    log = read(tmp_path, line(MATMUL, 2) + line(MATMUL, time))
    assert figures(log) == {"matmul": (1, 2, 2, 2)}
    assert [each[:2] for each in log.unread] == [(2, "it does not end in a time")]


def test_damaged_lines_are_counted_and_the_first_are_shown(tmp_path):
    log = read(
        tmp_path, "hello\n" * 60_000 + line(MATMUL)[:60] + line(REORDER) + line(MATMUL)[50:] * 30
    )
    assert (list(figures(log)), log.unread_lines, len(log.unread)) == (["reorder"], 31, 10)
    assert [each[:2] for each in log.unread[:2]] == [
        (60_001, "it is cut off"),
        (60_002, "its start is missing"),
    ]


def test_a_cut_off_gzip_file_gives_what_it_has(tmp_path):
    log = read(
        tmp_path, gzip.compress("".join(line(MATMUL, ms) for ms in range(5000)).encode())[:-200]
    )
    assert 4500 < log.costs[call(MATMUL)].calls < 5000
    assert [each.reason for each in log.unread] == ["the compressed file is damaged from here on"]


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak(lines):
        stamped = (
            f"[{n}] onednn_verbose,v1,17981955{n}.25,primitive,exec,{MATMUL},{n}\n"
            for n in range(lines)
        )
        (tmp_path / "log").write_text("".join(stamped))
        tracemalloc.start()
        assert total(read_log(str(tmp_path / "log")).costs.values()).calls == lines
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(40_000) < 1.2 * peak(8_000)


@pytest.mark.parametrize(
    ("content", "events", "message"),
    [
        ("", ["exec"], "has no oneDNN line. Run the application with ONEDNN_VERBOSE=1"),
        ("Epoch 1\n", ["exec"], "has no oneDNN line. Run the application with ONEDNN_VERBOSE=1"),
        (LOG, ["create"], "has no create line. .* ONEDNN_VERBOSE=2"),
        (line(MATMUL, event="create:cache_miss"), ["exec"], "has no exec line. .* --events create"),
    ],
)
def test_a_log_without_calls_says_how_to_get_them(tmp_path, content, events, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content).select(events)


def test_reference_kernels():
    names = ["ref:any", "ocl:ref:any", "ref_int8:any", "gemm:ref", "jit_uni_ncsp:conv+ref:any"]
    others = [
        "jit:uni",
        "simple:any",
        "ref_fused_convolution:any:brgconv_1x1:avx2:brdgmm_dw:avx2",
        "prefetch:any",
    ]
    assert [name for name in names + others if is_reference("convolution", name)] == names
    assert not is_reference("rnn", "ref")


def test_every_captured_line_is_read():
    for path in shared("data/onednn").glob("*/*.log"):
        log, text = read_log(str(path)), path.read_text()
        executed = total(
            cost for each, cost in log.costs.items() if each.event in ("exec", "graph_exec")
        )
        created = total(cost for each, cost in log.costs.items() if each.event == "create")
        expected = 0, text.count(",exec,cpu"), text.count(",create:cache_")
        assert (log.unread_lines, executed.calls, created.calls) == expected, path


GEMM = "cpu,gemm_api,,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0"
ELTWISE = "cpu,eltwise,jit:avx2,forward_inference,data:f32::blocked:ab::f0,,alg:eltwise_relu"
LRN = "cpu,lrn,jit:avx2,forward_inference,data:f32::blocked:abcd::f0,,alg:lrn_across_channels"
SCALED = MATMUL.replace(",,,", ",attr-post-ops:sum:0.5+eltwise_relu:0.25,,")


@given(
    st.sampled_from(
        [
            MATMUL,
            SCALED,
            SOFTMAX,
            f"{ELTWISE} alpha:0.25 beta:0,8x16",
            f"{ELTWISE} alpha:0 beta:1.5,8x16",
            f"{LRN},mb2ic16ih8iw8ls5beta0.75",
            f"{LRN},mb2ic16ih8iw8ls5beta1",
        ]
    ),
    st.lists(st.floats(0, 1e7) | st.integers(0, 2000), min_size=1, max_size=4),
    st.sampled_from(["", "1798195501720.248047,"]),
)
def test_decimal_commas_read_like_decimal_points(tmp_path_factory, body, times, timestamp):
    # `beta1,1,1e+06` also reads as a beta of 1.1, and is refused.
    assume(not body.endswith("beta1") or all("e" not in f"{ms:g}" for ms in times))
    text = "".join(f"onednn_verbose,v1,{timestamp}primitive,exec,{body},{ms:g}\n" for ms in times)
    folder = tmp_path_factory.mktemp("log")
    log = read(folder, text.replace(".", ","))
    assert (log.costs, log.unread) == (read(folder, text).costs, [])


@pytest.mark.parametrize("ending", ["1,024x16:16x4,096,0.25", "1.024x16:16x4.096,0,25"])
def test_sizes_with_thousands_separators(tmp_path, ending):
    log = read(tmp_path, f"onednn_verbose,exec,{MATMUL.replace('8x16:16x32', ending)}\n" * 2)
    assert [(each.shapes, cost.total_ms) for each, cost in log.costs.items()] == [
        ("1024x16:16x4096", 0.5)
    ]


def test_commas_that_have_two_readings_give_no_number(tmp_path):
    log = read(tmp_path, line(f"{ELTWISE} alpha:0 beta:0,5,128", 2))
    assert not log.costs
    assert "LC_NUMERIC=C" in log.unread[0].reason


@pytest.mark.parametrize("point", ".,")
@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        (f"onednn_verbose,exec,{GEMM},,6x90:90x70,4.5", "6x90:90x70"),
        (
            f"onednn_verbose,1.69812e+12,exec,{GEMM},attr-post-ops:sum:1.0e+00 ,6x9:9x7,4.5",
            "6x9:9x7",
        ),
        (f"onednn_verbose,primitive,exec,{GEMM},lda:96 ,,6x90:90x70,4.5", "6x90:90x70"),
        ("mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nc out:f32_nc,num:1,2x16,4.5", "2x16"),
        ("mkldnn_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:a:f0,num:1,16,4.5", "16"),
        (
            "onednn_verbose,graph,exec,cpu,1,conv_post_ops,conv,data:NCX,in0_f32,fpm:strict,dnnl,4.5",
            "",
        ),
    ],
)
def test_layouts_with_fewer_fields(text, shapes, point):
    timed = parse_line(text.replace(".", point))
    assert (timed.call.shapes, timed.ms) == (shapes, 4.5)


@pytest.mark.parametrize(
    "message",
    [
        "v1,cpu,acl,unsupported: no kernel for this layout",
        "v1,primitive,exec:external,CpuTransposeKernel,0.5",
        "v1,cpu,debuginfo,platform,pcore_cache,L1d:32KB,L2:1024KB,smt:2",
        "gpu,ocl_error,-5",
        "jit_perf,error,cannot open the dump",
    ],
)
def test_a_message_of_the_library_is_neither_a_call_nor_damage(tmp_path, message):
    log = read(tmp_path, f"onednn_verbose,{message}\n{line(MATMUL, 2)}")
    assert (figures(log), log.unread) == ({"matmul": (1, 2, 2, 2)}, [])


def test_no_call_in_a_very_long_line_is_dropped_without_a_word(tmp_path):
    log = read(tmp_path, line(MATMUL).strip() + " " * 3_000_000 + line(REORDER) + line(MATMUL)[:60])
    assert (list(figures(log)), [each.line for each in log.unread]) == (["matmul", "reorder"], [2])
