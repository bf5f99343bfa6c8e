"""A call's attributes as benchdnn's options. Logs give masks where benchdnn wants policies, and seldom values."""

import re
from collections.abc import Callable, Mapping

from benchlab.suites.onednn.parts import NUMBER, Parts, choose
from benchlab.suites.onednn.tensors import DATA_TYPES, Inexpressible

_WITH_DST_FORM = ("clip_v2", "elu", "exp", "logistic", "relu", "sqrt", "tanh")
_ELTWISE = {
    **{f"eltwise_{name}_use_dst_for_bwd": f"{name}_dst" for name in _WITH_DST_FORM},
    **{
        f"eltwise_{name}": name
        for name in (
            *_WITH_DST_FORM,
            *(
                "abs",
                "clip",
                "gelu_erf",
                "gelu_tanh",
                "hardsigmoid",
                "hardswish",
                "linear",
                "log",
                "mish",
            ),
            *("pow", "round", "soft_relu", "square", "swish"),
        )
    },
}
BINARY = {
    f"binary_{name}": name
    for name in (
        "add",
        "div",
        "eq",
        "ge",
        "gt",
        "le",
        "lt",
        "max",
        "min",
        "mul",
        "ne",
        "select",
        "sub",
    )
}

_EVERY_DIMENSION = 4095
_POLICIES = {
    0: "common",
    1: "per_dim_0",
    2: "per_dim_1",
    3: "per_dim_01",
    4: "per_dim_2",
    8: "per_dim_3",
    _EVERY_DIMENSION: "per_tensor",
}
_WEIGHTED = ("convolution", "deconvolution", "inner_product")
_TYPE = "|".join(DATA_TYPES)
_ARGUMENT = r"src[01]?|wei|dst|msrc\d+|attr_post_op_dw_(?:wei|dst)"
_QUANTITY = re.compile(
    rf"(?P<argument>{_ARGUMENT}):(?P<mask>\d{{1,9}})"
    rf"(?::(?P<value>{NUMBER})?\*?|:(?P<type>{_TYPE})(?::(?P<groups>\d+x\d+))?)?"
)


def attribute_options(parts: Parts) -> dict[str, str]:
    options: dict[str, str] = {}
    for word in re.sub(
        r"(?<=\d)e\+(?=\d)", "e", parts.call.exts
    ).split():  # benchdnn would split 1e+06 at the plus.
        name, _, value = word.partition(":")
        if name == "rnn_data_qparams" and parts.call.prim_kind == "rnn":
            continue  # benchdnn derives its own from the configuration.
        if name not in _TRANSLATIONS:
            raise Inexpressible(f"benchdnn has no attribute '{name}'")
        option = "attr-scales" if name == "attr-oscale" else name
        options[option] = "+".join(
            filter(None, (options.get(option), _TRANSLATIONS[name](parts, value)))
        )
    return options


def activation(name: str, alpha: str = "0", beta: str = "0") -> tuple[str, str, str]:
    """benchdnn's name, alpha and beta of an eltwise algorithm. 3.0 dropped some, and gave others parameters."""
    unset = float(alpha) == float(beta) == 0
    before_3_0 = {
        "eltwise_bounded_relu": ("clip", "0", alpha),
        "eltwise_logsigmoid": ("soft_relu", "-1", "0"),
        "eltwise_soft_relu_v2": ("soft_relu", alpha, beta),
        "eltwise_soft_relu": ("soft_relu", "1", "0") if unset else None,
        "eltwise_hardswish": ("hardswish", "0.166667", "0.5") if unset else None,
    }
    return before_3_0.get(name) or (choose(name, _ELTWISE, "algorithm"), alpha, beta)


def _post_op(entry: str) -> str:
    if re.fullmatch(rf"sum(:{NUMBER}(:-?\d+(:({_TYPE}))?)?)?|dw:k\d+s\d+p\d+(:({_TYPE}))?", entry):
        return entry
    if match := re.fullmatch(rf"(eltwise_\w+)(?::({NUMBER}))?(?::({NUMBER}))?", entry):
        return ":".join(activation(*match.groups("0"))).removesuffix(":0").removesuffix(":0")
    if match := re.fullmatch(rf"(binary_\w+):({_TYPE}):(\d+)(?::(any|[a-lA-L\d]+))?", entry):
        # The tag is left out where only one is possible. benchdnn's default would be `any`.
        return ":".join(
            [choose(match[1], BINARY, "post-op"), match[2], match[3], match[4] or "abx"]
        )
    if match := re.fullmatch(r"prelu(?::(\d{1,9}))?", entry):
        return f"prelu:{_policy(int(match[1] or 0), _POLICIES | {2: 'per_oc'}, 'a prelu post-op')}"
    raise Inexpressible(f"benchdnn has no post-op '{entry}'")


def _quantity(parts: Parts, entry: str, *, neutral: float, stand_in: str) -> str:
    """A scale or zero point. A value that changes nothing would make benchdnn drop it, so it gets another."""
    if not (match := _QUANTITY.fullmatch(entry)):
        raise Inexpressible(f"benchdnn has no form for the scale or zero point '{entry}'")
    argument = "src" if match["argument"] == "src0" else match["argument"]
    words = [argument, _policy(int(match["mask"]), _policies(parts, argument), argument)]
    if words[1] == "common":
        words.append(
            match["value"] if match["value"] and float(match["value"]) != neutral else stand_in
        )
    if match["groups"] and words[1] not in ("per_oc", "per_ocic", "per_tensor"):
        raise Inexpressible(f"benchdnn takes no groups with the mask of '{entry}'")
    return ":".join([*words, *filter(None, (match["type"], match["groups"]))])


def _policies(parts: Parts, argument: str) -> Mapping[int, str]:
    if parts.call.prim_kind == "matmul":
        columns, matrix = 1 << parts.rank - 1, 3 << max(parts.rank - 2, 0)
        whole = dict.fromkeys((_EVERY_DIMENSION, (1 << parts.rank) - 1), "per_tensor")
        return whole | {0: "common", columns: "per_oc", matrix: "per_ocic"}
    if parts.call.prim_kind in _WEIGHTED and argument.endswith("wei"):
        grouped = parts.call.shapes.startswith("g") or argument != "wei"
        return {0: "common", 3 if grouped else 1: "per_oc"}
    return _POLICIES


def _policy(mask: int, policies: Mapping[int, str], what: str) -> str:
    if mask not in policies:
        raise Inexpressible(f"benchdnn has no policy for the mask {mask} on {what}")
    return policies[mask]


def _scales(parts: Parts, text: str) -> str:
    return "+".join(_quantity(parts, entry, neutral=1, stand_in="0.5") for entry in text.split("+"))


def _zero_points(parts: Parts, text: str) -> str:
    return "+".join(_quantity(parts, entry, neutral=0, stand_in="1") for entry in text.split("+"))


def _output_scale(parts: Parts, text: str) -> str:
    """2.x scaled the result. Since 3.0 the same factor belongs to the weights, or else to the source."""
    argument = "wei" if parts.call.prim_kind in (*_WEIGHTED, "matmul") else "src"
    parts.notes.append(f"the output scale of oneDNN 2 became a scale of {argument}")
    if parts.call.prim_kind in _WEIGHTED and text.partition(":")[0] == "2":
        return "wei:per_oc"
    return _scales(parts, f"{argument}:{text}")


def _dropout(parts: Parts, text: str) -> str:
    """The rate and the seed are not logged."""
    tag = text.partition(":")[0] or "abx"
    return f"0.5:1:{_as_it_is('any|abx|[a-l]+')(parts, tag)}"


def _as_it_is(form: str) -> Callable[[Parts, str], str]:
    def translate(parts: Parts, text: str) -> str:
        if not re.fullmatch(form, text):
            raise Inexpressible(f"benchdnn does not take the attribute value '{text}'")
        return text

    return translate


_TRANSLATIONS: Mapping[str, Callable[[Parts, str], str]] = {
    "attr-acc-mode": _as_it_is("strict|relaxed|any|f32|f16|s32"),
    "attr-deterministic": lambda parts, text: "false" if text in ("0", "false") else "true",
    "attr-dropout": _dropout,
    "attr-fpmath": _as_it_is("(strict|bf16|f16|tf32|any)(:true)?"),
    "attr-oscale": _output_scale,
    "attr-post-ops": lambda parts, text: "+".join(map(_post_op, text.split("+"))),
    "attr-rounding-mode": _as_it_is(rf"(\+?({_ARGUMENT}):(stochastic|environment))+"),
    "attr-scales": _scales,
    "attr-scratchpad": _as_it_is("user|library"),
    "attr-zero-points": _zero_points,
}
