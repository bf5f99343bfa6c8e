"""benchdnn's 20 drivers, and the options that make each one repeat a logged call."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchlab.suites.onednn.attributes import BINARY, activation
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.suites.onednn.translation import Translation, benchdnn_name, types

DriverOptions = dict[str, str]
"""Values by option name. An option with an empty value is left out."""

_SIZES = r"\d+(x\d+)*"
_LISTS = rf"{_SIZES}(:{_SIZES})*"
_PAIR = rf"{_SIZES}:{_SIZES}"
_NAMED = r"((g|mb|[io]c|[iokspd][dhw]|ls|[lt]|s[il]c|d[hi]c)-?\d+_?|beta-?\d+(\.\d+)?_?)+"


def _ip(call: Translation) -> DriverOptions:
    """The options of ip, which conv and deconv share."""
    src, wei, dst = call.tensor("src"), call.tensor("wei"), call.tensor("src_fused", "dst")
    options = {"dir": call.direction, "dt": types(src, wei, dst)}
    if call.named("bia") and call.direction != "BWD_D":
        options |= _bias(call)
    if call.logged.prim_kind == "convolution":
        return options | call.tags_or_strides(stag=src, wtag=wei, dtag=dst)
    return options | {"stag": call.tag(src), "wtag": call.tag(wei), "dtag": call.tag(dst)}


def _bias(call: Translation) -> DriverOptions:
    """Before 3.8, benchdnn has a bias only in training, and derives its type from the weights."""
    bias, wei = call.tensor("bia"), call.tensor("wei")
    if call.direction == "FWD_I" and not call.has_bia_dt:
        # FWD_B would keep the bias, but it is training, which can get a far slower kernel.
        call.inexact_bias = bias.type
        call.notes.append(
            "inference with bias runs without the bias, because benchdnn before 3.8 has no --bia-dt"
        )
        return {}
    call.check_implied_layout("bia")
    if call.has_bia_dt:
        return {"bia-dt": bias.type}
    derived_type = "f32" if wei.type.startswith(("s", "u")) else wei.type
    if bias.type != derived_type:
        call.inexact_bias = bias.type
        call.notes.append(
            f"the {bias.type} bias becomes {derived_type}, "
            "because benchdnn before 3.8 has no --bia-dt"
        )
    return {"dir": "BWD_WB" if call.is_backward else "FWD_B"}


def _conv(call: Translation) -> DriverOptions:
    kind = call.logged.prim_kind
    names = {f"{kind}_direct": "direct", f"{kind}_winograd": "wino", f"{kind}_auto": "auto"}
    return _ip(call) | {"alg": call.algorithm(names)}


def _matmul(call: Translation) -> DriverOptions:
    del call.shapes[2:]  # 2.x also prints the shape of the result.
    old_sizes = re.fullmatch(r"(?:b(\d+))?m(\d+)n(\d+)k(\d+)", call.shapes[0])
    if old_sizes:  # 1.x names the sizes.
        batch, m, n, k = old_sizes.groups()
        prefix = f"{batch}x" if batch else ""
        call.shapes = [f"{prefix}{m}x{k}", f"{prefix}{k}x{n}"]

    src, wei, dst = call.tensor("src"), call.tensor("wei"), call.tensor("dst")
    options = {"dt": types(src, wei, dst), **call.tags_or_strides(stag=src, wtag=wei, dtag=dst)}
    runtime_masks = call.aux("runtime_dims_masks", r"(?!0:0$)\d{1,9}:\d{1,9}", default="")
    if call.named("bia"):
        options["bia_dt"] = call.tensor("bia").type
        options["bia_mask"] = str(_matmul_bias_mask(call, runtime_masks))
    if not runtime_masks:
        call.check_implied_layout("bia")
    return options | {"runtime_dims_masks": runtime_masks}


def _matmul_bias_mask(call: Translation, runtime_masks: str) -> int:
    n_bit = 1 << (call.rank - 1)
    mask = int(call.tensor("bia").extra("_mask") or n_bit)
    # The logged mask lacks a run-time N whose size turned out to be 1. Every kernel but the
    # reference one needs that bit.
    n_is_runtime = runtime_masks and int(runtime_masks.partition(":")[2]) & n_bit
    if n_is_runtime and call.shapes[-1].endswith("x1") and not call.logged.is_reference:
        mask |= n_bit
    return mask


def _reorder(call: Translation) -> DriverOptions:
    src, dst = call.tensor("src"), call.tensor("dst")
    compensations = []
    for key, name in (("s8m", "s8s8_comp"), ("zpm", "zp_comp")):
        if dst.extra(key):
            compensations.append(f"{name}:{dst.extra(key)}")
    if compensations:
        dst = replace(dst, flags="")  # --oflag expresses them.
    engines = call.logged.engine.partition(":")[0]
    return {
        "sdt": src.type,
        "ddt": dst.type,
        **call.tags_or_strides(stag=src, dtag=dst),
        "oflag": "+".join(compensations),
        "runtime-dim-mask": call.aux("runtime-dim-mask", r"[1-9]\d*", default=""),
        "cross-engine": engines if "2" in engines else "",
    }


def _single_layout(call: Translation) -> DriverOptions:
    """The options of a driver whose tensors all have one type and layout."""
    data = call.tensor("data", "src")
    call.check_implied_layout("diff", like=data)
    return {"dir": call.direction, "dt": call.common_type("data", "diff"), "tag": call.layout(data)}


def _eltwise(call: Translation) -> DriverOptions:
    name, alpha, beta = activation(call.aux("alg", r"\w+"), call.aux("alpha"), call.aux("beta"))
    return _single_layout(call) | {"alg": name, "alpha": alpha, "beta": beta}


def _lrn(call: Translation) -> DriverOptions:
    names = {"lrn_across_channels": "ACROSS", "lrn_within_channel": "WITHIN"}
    return _single_layout(call) | {"alg": call.algorithm(names)}


def _shuffle(call: Translation) -> DriverOptions:
    if call.is_backward:
        call.check_implied_layout("data")
        if not "abcdefghijkl".startswith(call.tensor("data").tag):
            raise Inexpressible("benchdnn runs a backward shuffle only in the plain layout")
    options = _single_layout(call)
    return options | {"axis": call.aux("axis", r"\d+"), "group": call.aux("group", r"\d+")}


def _normalization_flags(call: Translation, letters: str) -> str:
    """2.x has one flag, S, for both scale (C) and shift (H)."""
    return call.aux("flags", f"[S{letters}]*").replace("S", "CH")


def _bnorm(call: Translation) -> DriverOptions:
    data = call.tensor("data")
    if data.strides and data.is_plain and not call.is_backward:
        strides = f"{data.strides}:{data.strides}"
        options = {"dir": call.direction, "dt": data.type, "strides": strides}
    else:
        options = _single_layout(call)
    return options | {"flags": _normalization_flags(call, "GCHRA")}


def _gnorm(call: Translation) -> DriverOptions:
    src, dst = call.tensor("src", "data"), call.tensor("dst", "data")
    return {
        "dir": call.direction,
        "dt": types(src, dst),
        "tag": f"{call.layout(src)}:{call.tag(dst)}",
        "flags": _normalization_flags(call, "GCH"),
    }


def _lnorm(call: Translation) -> DriverOptions:
    options = _gnorm(call)
    if call.named("stats"):
        options["stat_tag"] = call.tag(call.tensor("stats"))
    if call.named("scale", "shift"):
        options["ss_dt"] = call.common_type("scale", "shift")
    return options


def _input_layout(call: Translation) -> DriverOptions:
    """pool and resampling take one layout: that of src, or of dst for a backward call."""
    input_name, output_name = "src", "dst"
    if call.is_backward:
        input_name, output_name = "dst", "src"
    call.check_implied_layout(output_name, like=call.tensor(input_name))
    return {"dir": call.direction, "tag": call.layout(call.tensor(input_name))}


def _pool(call: Translation) -> DriverOptions:
    names = {
        "pooling_max": "max",
        "pooling_avg_exclude_padding": "avg_np",
        "pooling_avg_include_padding": "avg_p",
    }
    if call.is_backward:
        call.check_implied_layout("dst")
    return _input_layout(call) | {
        "dt": types(call.tensor("src"), call.tensor("dst")),
        "alg": call.algorithm(names),
    }


def _resampling(call: Translation) -> DriverOptions:
    names = {"resampling_nearest": "nearest", "resampling_linear": "linear"}
    return _input_layout(call) | {
        "sdt": call.tensor("src").type,
        "ddt": call.tensor("dst").type,
        "alg": call.algorithm(names),
    }


def _sources(call: Translation) -> DriverOptions:
    """The options of a driver that takes a type and a layout for each source and for dst."""
    sources = call.named("src")
    if not sources:
        raise Inexpressible("the line has no src tensor")
    dst = call.tensor("dst")
    return {
        "sdt": types(*sources),
        "ddt": dst.type,
        "stag": ":".join(map(call.tag, sources)),
        "dtag": call.tag(dst),
    }


def _binary(call: Translation) -> DriverOptions:
    # Versions after 3.7 also print the condition of a select, as a third source.
    if len(call.shapes) == len(call.named("src")) == 3:
        if call.shapes.pop() != call.shapes[0]:
            raise Inexpressible("benchdnn cannot broadcast the condition of a select")
        del call.tensors[2]
    return _sources(call) | {"alg": call.algorithm(BINARY)}


def _concat(call: Translation) -> DriverOptions:
    return _sources(call) | {"sdt": call.common_type("src"), "axis": call.aux("axis", r"\d+")}


_REDUCTIONS = "max min sum mul mean norm_lp_max norm_lp_sum norm_lp_power_p_max norm_lp_power_p_sum"


def _reduction(call: Translation) -> DriverOptions:
    algorithm = call.algorithm({f"reduction_{name}": name for name in _REDUCTIONS.split()})
    return _sources(call) | {"alg": algorithm, "p": call.aux("p"), "eps": call.aux("eps")}


def _softmax(call: Translation) -> DriverOptions:
    src, dst = call.tensor("src", "data"), call.tensor("dst", "data")
    names = {
        "softmax": "SOFTMAX",
        "softmax_accurate": "SOFTMAX",
        "logsoftmax": "LOGSOFTMAX",
        "softmax_log": "LOGSOFTMAX",
    }
    algorithm = call.aux("alg", r"\w+", default=call.logged.prim_kind)  # Early 1.x prints none.
    if call.is_backward:
        call.check_implied_layout("src", "diff", "diff_dst", like=dst)
    return {
        "dir": call.direction,
        "sdt": src.type,
        "ddt": dst.type,
        "stag": call.layout(src),
        "dtag": call.tag(dst),
        "alg": benchdnn_name(algorithm, names, "algorithm"),
        "axis": call.aux("axis", r"\d+"),
    }


def _prelu(call: Translation) -> DriverOptions:
    data, wei = call.tensor("data"), call.tensor("wei")
    call.check_implied_layout("diff", like=data)
    call.check_implied_layout("diff_wei", like=wei)
    return {
        "dir": call.direction,
        "sdt": types(data, wei),
        "stag": f"{call.layout(data)}:{call.tag(wei)}",
    }


_RNN_CELLS = ("vanilla_rnn", "vanilla_lstm", "vanilla_gru", "lbr_gru", "vanilla_augru", "lbr_augru")
_RNN_DIRECTIONS = {
    "unidirectional_left2right": "left2right",
    "unidirectional_right2left": "right2left",
    "bidirectional_concat": "concat",
    "bidirectional_sum": "sum",
}
_RNN_TENSORS = ("src_iter", "src_layer", "dst_iter", "dst_layer", "bias")
# benchdnn's configurations, by the data types of `_RNN_TENSORS`.
_RNN_CONFIGURATIONS = {
    "f32:f32:f32:f32:f32": "f32",
    "bf16:bf16:bf16:bf16:bf16": "bf16",
    "bf16:bf16:bf16:bf16:f32": "bf16f32",
    "f16:f16:f16:f16:f16": "f16",
    "f16:f16:f16:f16:f32": "f16f32",
    "u8:u8:u8:u8:f32": "u8u8u8u8",
    "u8:u8:u8:f32:f32": "u8u8u8f32",
    "f32:u8:f32:u8:f32": "f32u8f32u8",
    "f32:u8:f32:f32:f32": "f32u8f32f32",
    "s8:s8:s8:s8:f32": "s8s8s8s8",
    "s8:s8:s8:f32:f32": "s8s8s8f32",
    "f32:s8:f32:s8:f32": "f32s8f32s8",
    "f32:s8:f32:f32:f32": "f32s8f32f32",
}


def _rnn(call: Translation) -> DriverOptions:
    for name in _RNN_TENSORS:
        if not call.named(name):
            raise Inexpressible(f"the call has no {name}, and benchdnn always passes one")
    tensors = [call.tensor(name) for name in _RNN_TENSORS]
    call.check_implied_layout("bias", "wei_proj")
    has_strides = any(tensor.strides for tensor in tensors)
    if has_strides:
        call.notes.append(
            "benchdnn takes no strides for rnn, and leaves gaps of one element instead"
        )
    weights = "diff_wei_layer" if call.is_backward else "wei_layer"
    layers = [call.tensor(name) for name in ("src_layer", weights, "dst_layer")]
    function = call.aux("activation", "undef|eltwise_(relu|tanh|logistic)")
    return {
        "prop": call.direction,
        "cfg": benchdnn_name(
            types(*tensors), _RNN_CONFIGURATIONS, "configuration for the data types"
        ),
        "tag": ":".join(call.tag(replace(layer, strides="")) for layer in layers),
        "alg": call.algorithm(_RNN_CELLS).upper(),
        "direction": benchdnn_name(call.aux("direction", r"\w+"), _RNN_DIRECTIONS, "direction"),
        "activation": function.removeprefix("eltwise_").upper(),
        "flags": call.aux("flags", "O?", default=""),
        "with-peephole": "true" if call.named("wei_peephole") else "",
        "with-projection": "true" if call.named("wei_proj") else "",
        "trivial-strides": "false" if has_strides else "true",
    }


@dataclass(frozen=True)
class Driver:
    name: str
    options: Callable[[Translation], DriverOptions]
    shapes: str
    """A regular expression for the shapes of its problems."""
    aliases: tuple[str, ...] = ()
    """The names of its primitive in logs, where they differ from the driver's."""


DRIVERS = {
    driver.name: driver
    for driver in (
        Driver("binary", _binary, _PAIR),
        Driver("bnorm", _bnorm, _NAMED, ("batch_normalization",)),
        Driver("concat", _concat, _LISTS),
        Driver("conv", _conv, _NAMED, ("convolution",)),
        Driver("deconv", _conv, _NAMED, ("deconvolution",)),
        Driver("eltwise", _eltwise, _SIZES),
        Driver("gnorm", _gnorm, _NAMED, ("group_normalization",)),
        Driver("ip", _ip, _NAMED, ("inner_product",)),
        Driver("lnorm", _lnorm, _SIZES, ("layer_normalization",)),
        Driver("lrn", _lrn, _NAMED),
        Driver("matmul", _matmul, _PAIR),
        Driver("pool", _pool, _NAMED, ("pooling", "pooling_v2")),
        Driver("prelu", _prelu, _PAIR),
        Driver("reduction", _reduction, _PAIR),
        Driver("reorder", _reorder, _SIZES),
        Driver("resampling", _resampling, _NAMED),
        Driver("rnn", _rnn, _NAMED),
        Driver("shuffle", _shuffle, _SIZES),
        Driver("softmax", _softmax, _SIZES, ("softmax_v2", "logsoftmax")),
        Driver("sum", _sources, _SIZES),
    )
}
DRIVER_OF = {kind: driver for driver in DRIVERS.values() for kind in (driver.name, *driver.aliases)}
"""Drivers by a call's `prim_kind`."""


def driver_name(prim_kind: str) -> str:
    """The driver for a primitive, or the primitive's own name if it has none."""
    driver = DRIVER_OF.get(prim_kind)
    return driver.name if driver else prim_kind
