import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.onednn.log import Cost, read_log
from benchlab.suites.onednn.problems import hot_spots, translate
from benchlab.suites.onednn.tensors import Inexpressible
from tests.suites.onednn.samples import INFERENCE_WITH_BIAS, MATMUL, REORDER, SOFTMAX, call
from tests.support import shared

OLD_CONV = (
    "cpu,convolution,jit_int8:avx512_core_vnni,forward_inference,src_u8::blocked:acdb:f0 "
    "wei_s8::blocked:ABcd4b16a4b:f8:zpm1 bia_undef::undef::f0 dst_u8::blocked:acdb:f0,"
    "attr-oscale:2 attr-zero-points:src:0:3 ,alg:convolution_direct,mb2_ic16oc32_iw8ow8kw3sw1dw0pw1"
)


def changed(body, **fields):
    return call(body)._replace(**fields)


@pytest.mark.parametrize(
    ("logged", "option"),
    [
        ("attr-scales:src0:0:f32+wei:2:f32", "--attr-scales=src:common:0.5:f32+wei:per_oc:f32"),
        ("attr-scales:wei:3:bf16:8x1", "--attr-scales=wei:per_ocic:bf16:8x1"),
        ("attr-scales:wei:2", "--attr-scales=wei:per_oc"),
        ("attr-oscale:0:0.25", "--attr-scales=wei:common:0.25"),
        ("attr-oscale:0:*", "--attr-scales=wei:common:0.5"),
        ("attr-zero-points:src0:0:s32+dst:0", "--attr-zero-points=src:common:1:s32+dst:common:1"),
        ("attr-zero-points:src:0:0", "--attr-zero-points=src:common:1"),
        (
            "attr-post-ops:sum:0.5:2:s8+eltwise_clip:0:6+eltwise_relu",
            "--attr-post-ops=sum:0.5:2:s8+clip:0:6+relu",
        ),
        (
            "attr-post-ops:eltwise_linear:1e+06:10+eltwise_elu:20",
            "--attr-post-ops=linear:1e06:10+elu:20",
        ),
        ("attr-post-ops:binary_add:f32:2+prelu:2", "--attr-post-ops=add:f32:2:abx+prelu:per_oc"),
        (
            "attr-post-ops:eltwise_bounded_relu:6+eltwise_soft_relu",
            "--attr-post-ops=clip:0:6+soft_relu:1",
        ),
        ("attr-dropout:any:s32:0:0", "--attr-dropout=0.5:1:any"),
        ("attr-deterministic:1", "--attr-deterministic=true"),
        ("attr-fpmath:bf16:true", "--attr-fpmath=bf16:true"),
    ],
)
def test_attributes(logged, option):
    assert translate(changed(MATMUL, exts=logged)).words[-2:] == (option, "8x16:16x32")


def test_an_old_log_does_not_say_that_the_library_chose_the_weights_layout():
    problem = translate(call(OLD_CONV))
    assert str(problem) == (
        "--dir=FWD_I --dt=u8:s8:u8 --stag=acdb --wtag=any --dtag=acdb --alg=direct "
        "--attr-scales=wei:per_oc --attr-zero-points=src:common:3 mb2_ic16oc32_iw8ow8kw3sw1dw0pw1"
    )
    assert problem.notes == ("the output scale of oneDNN 2 became a scale of wei",)


@pytest.mark.parametrize(
    ("logged", "reason"),
    [
        (call(SOFTMAX.replace("blocked:ab::", "blocked:ab:40x1:", 1)), "src has strides"),
        (call(SOFTMAX.replace("accurate", "accurate_inf_as_zero")), "no algorithm"),
        (call(REORDER.replace("blocked:acdb", "rnn_packed:")), "rnn_packed format"),
        (call(MATMUL.replace("ab::f0 dst", "ab::f8:zpm2 dst")), "compensation"),
        (call(MATMUL.replace("src:f32", "src:f3")), "unknown form or data type"),
        (changed(MATMUL, prim_kind="sdpa"), "no driver for sdpa"),
        (changed(MATMUL, shapes="*x16:16x32"), "run-time dimensions"),
        (changed(MATMUL, shapes="--batch=/etc/passwd"), "does not take the problem"),
        (changed(MATMUL, exts="attr-future:1"), "no attribute 'attr-future'"),
        (changed(MATMUL, exts="attr-scales:src0:1:f32"), "no policy for the mask 1"),
        (changed(MATMUL, exts="attr-post-ops:eltwise_relu:0:0:2"), "no post-op"),
    ],
)
def test_what_benchdnn_cannot_express_is_refused_with_its_reason(logged, reason):
    with pytest.raises(Inexpressible, match=reason):
        translate(logged)


@given(st.sampled_from([MATMUL, REORDER, SOFTMAX, OLD_CONV]), st.data())
def test_damage_never_reaches_a_batch_file(body, data):
    fields = list(call(body))
    index = data.draw(st.integers(2, len(fields) - 1))
    at = data.draw(st.integers(0, len(fields[index])))
    fields[index] = (
        fields[index][:at]
        + data.draw(st.text("#\\ :+*-x0ea.٣", max_size=3))
        + fields[index][at + 1 :]
    )
    try:
        words = translate(call(body)._make(fields)).words
    except Inexpressible:
        words = ()
    assert all(re.fullmatch(r"(--[\w-]+=)?\w[\w:.+-]*", word, re.ASCII) for word in words)


def test_calls_that_are_one_problem_are_merged_and_the_costliest_comes_first():
    costs = {call(MATMUL): Cost(1, 3, 3, 3), call(REORDER): Cost(1, 4, 4, 4)}
    costs[changed(MATMUL, impl="ref:any")] = Cost(2, 2, 1, 1)
    found = [
        (spot.driver, spot.call.impl, spot.cost.calls, spot.cost.total_ms)
        for spot in hot_spots(costs)
    ]
    assert found == [("matmul", "gemm:jit:f32", 3, 5), ("reorder", "jit:uni", 1, 4)]


def test_every_captured_case_converts_from_its_exec_line_and_from_its_create_line():
    for path in shared("data/onednn/drivers").glob("*.exec.log"):
        executed = hot_spots(read_log(str(path)).select(["exec"]))
        created = hot_spots(
            read_log(str(path).replace(".exec.", ".create-timestamp.")).select(["create"])
        )
        assert all(spot.problem for spot in executed), path
        sized = {spot.problem for spot in executed if "runtime" not in spot.call.aux}
        assert {spot.problem for spot in created if spot.problem} == sized, path


def test_a_later_library_gives_the_same_problems():
    def problems(name):
        return {
            spot.problem
            for spot in hot_spots(read_log(str(shared(f"data/onednn/{name}"))).select(["exec"]))
        }

    for driver in ("binary", "matmul"):
        assert problems(f"modes/lib-3.13.4-{driver}.log") == problems(f"drivers/{driver}.exec.log")


def bias_options(problem):
    return [word for word in problem.words if word.startswith(("--dir", "--bia"))]


@pytest.mark.parametrize(
    ("prop_kind", "bias", "before_3_8", "note", "exact"),
    [
        ("forward_inference", "f32", "FWD_I", "runs without the bias", "FWD_I"),
        ("forward_training", "f32", "FWD_B", None, "FWD_D"),
        ("forward_training", "bf16", "FWD_B", "the bf16 bias becomes f32", "FWD_D"),
        ("backward_weights", "bf16", "BWD_WB", "the bf16 bias becomes f32", "BWD_W"),
    ],
)
def test_a_bias_is_exact_or_noted(prop_kind, bias, before_3_8, note, exact):
    logged = changed(INFERENCE_WITH_BIAS.replace("bia:f32:", f"bia:{bias}:a"), prop_kind=prop_kind)
    nearest = translate(logged)
    assert bias_options(nearest) == [f"--dir={before_3_8}"]
    assert [note in each for each in nearest.notes] == ([True] if note else [])
    problem = translate(logged, has_bia_dt=True)
    assert (bias_options(problem), problem.notes) == ([f"--dir={exact}", f"--bia-dt={bias}"], ())


def test_a_call_that_loses_its_bias_is_not_merged_with_one_that_had_none():
    plain = call(INFERENCE_WITH_BIAS.replace("bia:f32::blocked:a::f0", "bia:undef::undef:::"))
    spots = hot_spots({plain: Cost(1, 2, 2, 2), call(INFERENCE_WITH_BIAS): Cost(1, 1, 1, 1)})
    assert [bool(spot.problem.notes) for spot in spots] == [False, True]


@pytest.mark.parametrize(
    ("logged", "options"),
    [
        ("post_ops:'sum;eltwise_tanh;';", "--attr-post-ops=sum+tanh"),
        (
            "scratchpad_mode:user;post_ops:'eltwise_relu:0.2;';",
            "--attr-scratchpad=user --attr-post-ops=relu:0.2",
        ),
        (
            "post_ops:'eltwise_gelu;';scratchpad_mode:1;",
            "--attr-post-ops=gelu_tanh --attr-scratchpad=user",
        ),
        ("oscale:0:0.25;", "--attr-scales=wei:common:0.25"),
        ("oscale:0:nan;", "--attr-scales=wei:common:0.5"),
        ("zero_points:'src:0:3_dst:0:*';", "--attr-zero-points=src:common:3+dst:common:1"),
        ("scales:'src:0:2_src:0:3';", "--attr-scales=src:common:2+src1:common:3"),
        (
            "post_ops:'binary_add:f32:2;dw_k3s2p1:u8;';",
            "--attr-post-ops=add:f32:2:abx+dw:k3s2p1:u8",
        ),
    ],
)
def test_attributes_up_to_onednn_2_2(logged, options):
    assert str(translate(changed(MATMUL, exts=logged))).endswith(f"=ab {options} 8x16:16x32")


def test_the_problems_of_onednn_1():
    assert translate(changed(MATMUL, shapes="m8n32k16")) == translate(call(MATMUL))
    assert translate(changed(MATMUL, shapes="b2m8n32k16")).words[-1] == "2x8x16:2x16x32"
    assert translate(changed(SOFTMAX, aux="axis:1")) == translate(call(SOFTMAX))
