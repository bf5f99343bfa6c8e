"""Lines in the shape of MindSpore's and oneDNN's, for faults that no captured log has."""

EXECUTE = "primitive::execute"


def marker(edge, label=EXECUTE, *, pid=7, tid="7f01", ms=0):
    time = f"2026-01-31-10:00:{ms // 1000:02}.{ms % 1000:03}.000"
    heading = f"[DEBUG] KERNEL({pid},{tid},python):{time} [mkl_cpu_kernel.cc:232] operator()]"
    return f"{heading} {edge} to invoke {label}"


def trace(shape, ms):
    layouts = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
    return (
        f"onednn_verbose,v1,primitive,exec,cpu,matmul,gemm:jit:f32,undef,{layouts},,,{shape},{ms}"
    )


PAIR = [marker("begin"), marker("end", ms=5)]


def printing(lines, then=""):
    """A Python script that logs these lines."""
    return f"import sys, time\nprint({chr(10).join(lines)!r}, file=sys.stderr)\n{then}\n"
