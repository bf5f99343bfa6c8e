"""benchdnn's 20 drivers: which calls each one makes, and the options that ask it for a given call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from benchlab.suites.onednn.attributes import BINARY, activation
from benchlab.suites.onednn.parts import Parts, choose, types
from benchlab.suites.onednn.tensors import Inexpressible

Options = Mapping[str, str]

_SIZES = r"\d+(x\d+)*"
_LISTS = rf"{_SIZES}(:{_SIZES})*"
_PAIR = rf"{_SIZES}:{_SIZES}"
_NAMED = r"((g|mb|[io]c|[iokspd][dhw]|ls|beta|[lt]|s[il]c|d[hi]c)-?\d+(\.\d+)?_?)+"


def _weighted(parts: Parts) -> dict[str, str]:
    """What conv, deconv and ip share. benchdnn folds the bias into the direction, and picks its type itself."""
    src, wei, dst = parts.one("src"), parts.one("wei"), parts.one("src_fused", "dst")
    direction = parts.direction
    for bias in parts.all("bia") if direction != "BWD_D" else ():
        if direction == "FWD_I":
            raise Inexpressible(
                "benchdnn cannot ask for inference with bias: FWD_I has none, and FWD_B is training"
            )
        if bias.type != (usual := "f32" if wei.type[0] in "su" else wei.type):
            raise Inexpressible(
                f"the bias is {bias.type}, and with {wei.type} weights benchdnn makes it {usual}"
            )
        direction = "BWD_WB" if parts.is_backward else "FWD_B"
        parts.left_open("bia")
    if parts.call.prim_kind == "convolution":
        layouts = parts.tags_or_strides(stag=src, wtag=wei, dtag=dst)
    else:
        layouts = {"stag": parts.tag(src), "wtag": parts.tag(wei), "dtag": parts.tag(dst)}
    return {"dir": direction, "dt": types(src, wei, dst), **layouts}


def _conv(parts: Parts) -> Options:
    names = {"direct": "direct", "winograd": "wino", "auto": "auto"}
    algorithm = parts.algorithm(
        {f"{parts.call.prim_kind}_{word}": name for word, name in names.items()}
    )
    return _weighted(parts) | {"alg": algorithm}


def _matmul(parts: Parts) -> Options:
    del parts.shapes[2:]  # 2.x also prints the result's.
    src, wei, dst = parts.one("src"), parts.one("wei"), parts.one("dst")
    options = {"dt": types(src, wei, dst), **parts.tags_or_strides(stag=src, wtag=wei, dtag=dst)}
    masks = parts.aux("runtime_dims_masks", r"(?!0:0$)\d+:\d+", default="")
    for bias in parts.all("bia"):
        along_n = 1 << parts.rank - 1
        mask = int(bias.extra("_mask") or along_n)
        # A run-time N that turns out to be 1 is missing from the logged mask. Only the reference kernel does without.
        if masks and int(masks.partition(":")[2]) & along_n and not parts.call.is_reference:
            mask |= along_n if parts.shapes[-1].endswith("x1") else 0
        options |= {"bia_dt": bias.type, "bia_mask": str(mask)}
    if not masks:
        parts.left_open("bia")
    return options | {"runtime_dims_masks": masks}


def _reorder(parts: Parts) -> Options:
    src, dst = parts.one("src"), parts.one("dst")
    sums = [
        f"{name}:{mask}"
        for key, name in (("s8m", "s8s8_comp"), ("zpm", "zp_comp"))
        if (mask := dst.extra(key))
    ]
    engines = parts.call.engine.partition(":")[0]
    return {
        "sdt": src.type,
        "ddt": dst.type,
        **parts.tags_or_strides(stag=src, dtag=replace(dst, flags="") if sums else dst),
        "oflag": "+".join(sums),
        "runtime-dim-mask": parts.aux("runtime-dim-mask", r"[1-9]\d*", default=""),
        "cross-engine": engines if "2" in engines else "",
    }


def _uniform(parts: Parts) -> dict[str, str]:
    """The options of a driver whose tensors all have one type and layout."""
    data = parts.one("data", "src")
    parts.left_open("diff", like=data)
    return {"dir": parts.direction, "dt": parts.one_type("data", "diff"), "tag": parts.layout(data)}


def _eltwise(parts: Parts) -> Options:
    algorithm, alpha, beta = activation(
        parts.aux("alg", r"\w+"), parts.aux("alpha"), parts.aux("beta")
    )
    return _uniform(parts) | {"alg": algorithm, "alpha": alpha, "beta": beta}


def _lrn(parts: Parts) -> Options:
    names = {"lrn_across_channels": "ACROSS", "lrn_within_channel": "WITHIN"}
    return _uniform(parts) | {"alg": parts.algorithm(names)}


def _shuffle(parts: Parts) -> Options:
    if parts.is_backward:
        parts.left_open("data")
        if not "abcdefghijkl".startswith(parts.one("data").tag):
            raise Inexpressible("benchdnn runs a backward shuffle only in the plain layout")
    return _uniform(parts) | {
        "axis": parts.aux("axis", r"\d+"),
        "group": parts.aux("group", r"\d+"),
    }


def _norm_flags(parts: Parts, letters: str) -> str:
    """2.x had one flag, S, for scale and shift."""
    return parts.aux("flags", f"[S{letters}]*").replace("S", "CH")


def _bnorm(parts: Parts) -> Options:
    data = parts.one("data")
    if data.strides and data.is_plain and not parts.is_backward:
        options = {
            "dir": parts.direction,
            "dt": data.type,
            "strides": f"{data.strides}:{data.strides}",
        }
    else:
        options = _uniform(parts)
    return options | {"flags": _norm_flags(parts, "GCHRA")}


def _gnorm(parts: Parts) -> dict[str, str]:
    src, dst = parts.one("src", "data"), parts.one("dst", "data")
    tags = f"{parts.layout(src)}:{parts.tag(dst)}"
    return {
        "dir": parts.direction,
        "dt": types(src, dst),
        "tag": tags,
        "flags": _norm_flags(parts, "GCH"),
    }


def _lnorm(parts: Parts) -> Options:
    statistics = parts.tag(parts.one("stats")) if parts.all("stats") else ""
    factors = parts.one_type("scale", "shift") if parts.all("scale", "shift") else ""
    return _gnorm(parts) | {"stat_tag": statistics, "ss_dt": factors}


def _resized(parts: Parts) -> dict[str, str]:
    """The direction and the one layout of pool and resampling: that of whichever tensor is the input."""
    given, other = ("dst", "src") if parts.is_backward else ("src", "dst")
    parts.left_open(other, like=parts.one(given))
    return {"dir": parts.direction, "tag": parts.layout(parts.one(given))}


def _pool(parts: Parts) -> Options:
    names = {
        "pooling_max": "max",
        "pooling_avg_exclude_padding": "avg_np",
        "pooling_avg_include_padding": "avg_p",
    }
    if parts.is_backward:
        parts.left_open("dst")
    return _resized(parts) | {
        "dt": types(parts.one("src"), parts.one("dst")),
        "alg": parts.algorithm(names),
    }


def _resampling(parts: Parts) -> Options:
    algorithm = parts.algorithm({"resampling_nearest": "nearest", "resampling_linear": "linear"})
    return _resized(parts) | {
        "sdt": parts.one("src").type,
        "ddt": parts.one("dst").type,
        "alg": algorithm,
    }


def _sources(parts: Parts) -> dict[str, str]:
    """The options of a driver that has a type and a layout for each source and for the result."""
    sources, dst = parts.all("src") or [parts.one("src")], parts.one("dst")
    return {
        "sdt": types(*sources),
        "ddt": dst.type,
        "stag": ":".join(map(parts.tag, sources)),
        "dtag": parts.tag(dst),
    }


def _binary(parts: Parts) -> Options:
    if (
        len(parts.shapes) == len(parts.all("src")) == 3
    ):  # Later versions also print the condition of a select.
        if parts.shapes.pop() != parts.shapes[0]:
            raise Inexpressible("benchdnn cannot broadcast the condition of a select")
        del parts.tensors[2]
    return _sources(parts) | {"alg": parts.algorithm(BINARY)}


def _concat(parts: Parts) -> Options:
    return _sources(parts) | {"sdt": parts.one_type("src"), "axis": parts.aux("axis", r"\d+")}


def _reduction(parts: Parts) -> Options:
    norms = ("norm_lp_max", "norm_lp_sum", "norm_lp_power_p_max", "norm_lp_power_p_sum")
    algorithm = parts.algorithm(
        {f"reduction_{name}": name for name in ("max", "min", "sum", "mul", "mean", *norms)}
    )
    return _sources(parts) | {"alg": algorithm, "p": parts.aux("p"), "eps": parts.aux("eps")}


def _softmax(parts: Parts) -> Options:
    src, dst = parts.one("src", "data"), parts.one("dst", "data")
    names = dict.fromkeys(("softmax", "softmax_accurate"), "SOFTMAX")
    names |= dict.fromkeys(("logsoftmax", "softmax_log"), "LOGSOFTMAX")
    if parts.is_backward:
        parts.left_open("src", "diff", "diff_dst", like=dst)
    return {
        "dir": parts.direction,
        "sdt": src.type,
        "ddt": dst.type,
        "stag": parts.layout(src),
        "dtag": parts.tag(dst),
        "alg": parts.algorithm(names),
        "axis": parts.aux("axis", r"\d+"),
    }


def _prelu(parts: Parts) -> Options:
    data, wei = parts.one("data"), parts.one("wei")
    parts.left_open("diff", like=data)
    parts.left_open("diff_wei", like=wei)
    return {
        "dir": parts.direction,
        "sdt": types(data, wei),
        "stag": f"{parts.layout(data)}:{parts.tag(wei)}",
    }


_CELLS = ("vanilla_rnn", "vanilla_lstm", "vanilla_gru", "lbr_gru", "vanilla_augru", "lbr_augru")
_RNN_DIRECTIONS = {
    "unidirectional_left2right": "left2right",
    "unidirectional_right2left": "right2left",
    "bidirectional_concat": "concat",
    "bidirectional_sum": "sum",
}
_RNN_TYPES = {
    "f32:f32:f32:f32:f32": "f32",
    **{f"{half}:{half}:{half}:{half}:{half}": half for half in ("bf16", "f16")},
    **{f"{half}:{half}:{half}:{half}:f32": f"{half}f32" for half in ("bf16", "f16")},
    **{
        f"{state}:{byte}:{state}:{result}:f32": f"{state}{byte}{state}{result}"
        for byte in ("u8", "s8")
        for state in (byte, "f32")
        for result in (byte, "f32")
    },
}
"""benchdnn's configurations, by the types of `_RNN_TENSORS`."""
_RNN_TENSORS = ("src_iter", "src_layer", "dst_iter", "dst_layer", "bias")


def _rnn(parts: Parts) -> Options:
    if absent := [name for name in _RNN_TENSORS if not parts.all(name)]:
        raise Inexpressible(f"the call has no {absent[0]}, and benchdnn always passes one")
    parts.left_open("bias", "wei_proj")
    weights = "diff_wei_layer" if parts.is_backward else "wei_layer"
    layers = [replace(parts.one(name), strides="") for name in ("src_layer", weights, "dst_layer")]
    if spaced := any(parts.one(name).strides for name in _RNN_TENSORS):
        parts.notes.append(
            "benchdnn takes no strides for rnn, and leaves gaps of one element instead"
        )
    return {
        "prop": parts.direction,
        "cfg": choose(
            types(*map(parts.one, _RNN_TENSORS)), _RNN_TYPES, "configuration for the data types"
        ),
        "tag": ":".join(map(parts.tag, layers)),
        "alg": parts.algorithm(_CELLS).upper(),
        "direction": choose(parts.aux("direction", r"\w+"), _RNN_DIRECTIONS, "direction"),
        "activation": parts.aux("activation", "undef|eltwise_(relu|tanh|logistic)")
        .rpartition("_")[2]
        .upper(),
        "flags": parts.aux("flags", "O?", default=""),
        "with-peephole": "true" if parts.all("wei_peephole") else "",
        "with-projection": "true" if parts.all("wei_proj") else "",
        "trivial-strides": "false" if spaced else "true",
    }


@dataclass(frozen=True)
class Driver:
    name: str
    options: Callable[[Parts], Options]
    """An option with an empty value is left out."""
    shapes: str
    """The form of its problems."""
    aliases: tuple[str, ...] = ()
    """What logs call its calls, where that is not its name."""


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
        Driver("ip", _weighted, _NAMED, ("inner_product",)),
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
"""By a call's `prim_kind`."""
