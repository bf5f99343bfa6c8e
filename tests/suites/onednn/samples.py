"""Lines in the layouts of real libraries, to build small logs from."""

from benchlab.suites.onednn.lines import parse_line

MATMUL = (
    "cpu,matmul,gemm:jit:f32,undef,src:f32::blocked:ab::f0 "
    "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,8x16:16x32"
)
REORDER = "cpu,reorder,jit:uni,undef,src:f32::blocked:abcd::f0 dst:f32::blocked:acdb::f0,,,2x16x8x8"
SOFTMAX = (
    "cpu,softmax,ref:any,forward_inference,src:f32::blocked:ab::f0 dst:f32:a:blocked:ab::f0,,"
    "alg:softmax_accurate axis:1,4x32"
)
INFERENCE_WITH_BIAS = (
    "cpu,inner_product,brgemm:avx2,forward_inference,src:f32::blocked:ab::f0 "
    "wei:f32:a:blocked:ba::f0 bia:f32::blocked:a::f0 dst:f32::blocked:ab::f0,,,mb4ic64oc10"
)
NO_DRIVER = MATMUL.replace("matmul", "sdpa")


def line(body, ms=1.0, event="exec"):
    return f"onednn_verbose,v1,primitive,{event},{body},{ms}\n"


def call(body):
    return parse_line(line(body)).call
