"""`onednn.diff`."""

import gzip
import os
import subprocess

CONV = (
    "convolution,{impl},forward_inference,src:{type}:a:blocked:{tag}::f0 "
    "wei:{type}:a:blocked:abcd::f0 bia:undef::undef::: dst:{type}:a:blocked:{tag}::f0,,"
    "alg:convolution_direct,mb1_ic8oc8_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1"
)
RELU = (
    "eltwise,jit:avx2,forward_inference,data:f32::blocked:ab::f0 diff:undef::undef:::,,"
    "alg:eltwise_relu alpha:0 beta:0,4x16"
)
REORDER = "reorder,jit:uni,undef,src:f32::blocked:abcd::f0 dst:f32::blocked:aBcd8b::f0,,,1x8x8x8"
PLAIN = CONV.format(impl="jit:avx2", type="f32", tag="abcd")

WORKLOAD = """
import mindspore, numpy
from mindspore import ops
image = mindspore.Tensor(numpy.ones((4, 32, 56, 56), "float32"))
rows = mindspore.Tensor(numpy.ones((128, 1024), "float32"))
for _ in range(5):
    ops.LRN()(image).asnumpy()
    ops.LogSoftmax()(rows).asnumpy()
"""


def log(*calls):
    return "".join(f"onednn_verbose,v1,primitive,exec,cpu,{call},{ms}\n" for call, ms in calls)


def rows(user, base, changed, *words):
    logs = user.write("base.log", log(*base)), user.write("changed.log", log(*changed))
    return user("onednn.diff", *logs, "--format", "json", *words).json()["rows"]


def test_rows_start_with_the_largest_part_and_say_what_changed(user):
    other = CONV.format(impl="ref:any", type="bf16", tag="aBcd8b")
    base = [(PLAIN, 1), (RELU, 1)]
    conv, reorder, relu = rows(user, base, [(other, 8), (RELU, 1), (RELU, 1), (REORDER, 2)])
    assert (conv["primitive"], conv["base_ms"], conv["changed_ms"]) == ("convolution", 1, 8)
    assert (conv["base_impl"], conv["changed_impl"]) == ("jit:avx2", "ref:any")
    assert list(conv["changes"]) == ["implementation", "data type", "layout"]
    assert conv["changes"]["layout"] == "layout src:abcd dst:abcd -> src:aBcd8b dst:aBcd8b"
    assert (reorder["problem"], reorder["base_impl"]) == ("1x8x8x8 f32:abcd to f32:aBcd8b", None)
    assert relu["changes"] == {"calls": "calls 1 -> 2"}
    assert [row["share"] for row in (conv, reorder, relu)] == [0.7, 0.2, 0.1]
    assert "New reorders: 1 call in 2 ms." in user("onednn.diff", "base.log", "changed.log").out


def test_a_faster_log_starts_with_the_largest_gain_and_writes_no_batch(user):
    found = rows(user, [(PLAIN, 9), (RELU, 2)], [(PLAIN, 1), (RELU, 1)])
    assert [row["primitive"] for row in found] == ["convolution", "eltwise"]
    assert not (user.folder / "worst-batches").exists()


def test_the_batch_has_the_worst_calls_as_convert_writes_them(user):
    rows(user, [(PLAIN, 1), (RELU, 1)], [(PLAIN, 5), (RELU, 2)], "--worst", "1")
    user("onednn.convert", "changed.log")
    [worst] = (user.folder / "worst-batches").iterdir()
    converted = (user.folder / "batches" / "conv.batch").read_text()
    assert worst.read_text().splitlines()[1:] == converted.splitlines()[1:]
    done = user("onednn.diff", "base.log", "changed.log", "--out", "batches", status=2)
    assert "onednn.diff did not write it" in done.err


def test_logs_may_be_compressed_or_piped_and_must_have_calls(user):
    text = log((PLAIN, 1))
    packed = user.write("base.gz", gzip.compress(text.encode()))
    assert "by noise alone" in user("onednn.diff", packed, "-", stdin=text).out
    assert "Only one" in user("onednn.diff", "-", "-", status=2).err
    assert "ONEDNN_VERBOSE" in user("onednn.diff", packed, user.write("empty", ""), status=2).err


def test_a_real_workload_without_avx_names_the_changed_implementation(user, mindspore):
    for name, limit in (("base", {}), ("changed", {"ONEDNN_MAX_CPU_ISA": "SSE41"})):
        limit |= {name.replace("ONEDNN", "DNNL"): value for name, value in limit.items()}
        env = os.environ | {"DNNL_VERBOSE": "1"} | limit
        user.write(name, subprocess.check_output([mindspore, "-c", WORKLOAD], env=env))
    found = user("onednn.diff", "base", "changed", "--format", "json").json()["rows"]
    with_avx = [row for row in found if "avx" in row["base_impl"]]
    assert with_avx
    for row in with_avx:
        assert "avx" not in row["changed_impl"]
        assert row["changes"]["implementation"].endswith(f"-> {row['changed_impl']}")
