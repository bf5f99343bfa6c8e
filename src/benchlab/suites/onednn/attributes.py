"""Translate a call's attributes into benchdnn's options.

A log gives masks where benchdnn takes policies. From oneDNN 3.0 on, it has no values of scales and
zero points.
"""

import re
from collections.abc import Mapping

from benchlab.suites.onednn.tensors import DATA_TYPE, Inexpressible
from benchlab.suites.onednn.translation import NUMBER, Translation, benchdnn_name

_BINARY_NAMES = "add div eq ge gt le lt max min mul ne select sub"
BINARY = {f"binary_{name}": name for name in _BINARY_NAMES.split()}

_ELTWISE_NAMES = (
    "abs clip clip_v2 elu exp gelu_erf gelu_tanh hardsigmoid hardswish linear log logistic mish "
    "pow relu round soft_relu sqrt square swish tanh"
)
_ELTWISE_DST_NAMES = "clip_v2 elu exp logistic relu sqrt tanh"
_ELTWISE = {
    **{f"eltwise_{name}": name for name in _ELTWISE_NAMES.split()},
    **{f"eltwise_{name}_use_dst_for_bwd": f"{name}_dst" for name in _ELTWISE_DST_NAMES.split()},
    "eltwise_gelu": "gelu_tanh",  # Early 1.x has this name for it.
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
_KINDS_WITH_WEIGHTS = ("convolution", "deconvolution", "inner_product")

_ARGUMENT = r"src[01]?|wei|dst|msrc\d+|attr_post_op_dw_(?:wei|dst)"
# A value that is set at run time is logged as `*`, or as `nan` for a scale of 1.x and 2.x.
_QUANTIZATION = re.compile(
    rf"(?P<argument>{_ARGUMENT}):(?P<mask>\d{{1,9}})"
    rf"(?::(?P<value>{NUMBER})?(?:\*|nan)?|:(?P<type>{DATA_TYPE})(?::(?P<groups>\d+x\d+))?)?"
)
# benchdnn drops a scale or zero point that has the neutral value, so the default takes its place.
_NEUTRAL_AND_DEFAULT = {"attr-scales": (1, "0.5"), "attr-zero-points": (0, "1")}

_SUM = re.compile(rf"sum(:{NUMBER}(:-?\d+(:({DATA_TYPE}))?)?)?")
_DEPTHWISE = re.compile(
    rf"dw[:_](?P<kernel>k\d+s\d+p\d+(?::(?:{DATA_TYPE}))?)(?P<scale>:\d+(?::{NUMBER})?)?"
)
_ELTWISE_POST_OP = re.compile(rf"(eltwise_\w+)(?::({NUMBER}))?(?::({NUMBER}))?")
_BINARY_POST_OP = re.compile(rf"(binary_\w+):({DATA_TYPE}):(\d+)(?::(any|[a-lA-L\d]+))?")
_PRELU = re.compile(r"prelu(?::(\d{1,9}))?")

# Attributes whose value benchdnn takes as it is logged, with the pattern of that value.
_UNCHANGED = {
    "attr-acc-mode": "strict|relaxed|any|f32|f16|s32",
    "attr-fpmath": "(strict|bf16|f16|tf32|any)(:true)?",
    "attr-rounding-mode": rf"(\+?({_ARGUMENT}):(stochastic|environment))+",
    "attr-scratchpad": "user|library",
}

# Up to 2.2, each attribute ends in a semicolon and a list is quoted: `post_ops:'sum;...;';`.
_OLD_ATTRIBUTE = re.compile(r"(\w+):(?:'([^']*)'|([^;' ]*));")
_OLD_NAMES = {
    "oscale": "attr-oscale",
    "post_ops": "attr-post-ops",
    "scales": "attr-scales",
    "scratchpad_mode": "attr-scratchpad",
    "zero_points": "attr-zero-points",
}


def attribute_options(translation: Translation) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, logged in _attributes(translation):
        if name == "rnn_data_qparams" and translation.logged.prim_kind == "rnn":
            continue  # benchdnn derives these from its configuration.
        value = _translate(translation, name, logged)
        option = "attr-scales" if name == "attr-oscale" else name
        if option in options:
            value = f"{options[option]}+{value}"
        options[option] = value
    return options


def activation(name: str, alpha: str = "0", beta: str = "0") -> tuple[str, str, str]:
    """benchdnn's name, alpha and beta for an eltwise algorithm."""
    # oneDNN 3.0 removed these three algorithms.
    if name == "eltwise_bounded_relu":
        return "clip", "0", alpha
    if name == "eltwise_logsigmoid":
        return "soft_relu", "-1", "0"
    if name == "eltwise_soft_relu_v2":
        return "soft_relu", alpha, beta
    # The next two algorithms had no parameters before 3.0.
    if float(alpha) == float(beta) == 0:
        if name == "eltwise_soft_relu":
            return "soft_relu", "1", "0"
        if name == "eltwise_hardswish":
            return "hardswish", "0.166667", "0.5"
    return benchdnn_name(name, _ELTWISE, "algorithm"), alpha, beta


def _attributes(translation: Translation) -> list[tuple[str, str]]:
    """The name and value of each attribute, as oneDNN spells them from 2.3 on."""
    # benchdnn would split 1e+06 at the plus.
    text = re.sub(r"(?<=\d)e\+(?=\d)", "e", translation.logged.exts)
    attributes = []
    for word in text.split():
        if word.endswith(";") and not _OLD_ATTRIBUTE.sub("", word):
            for name, quoted, plain in _OLD_ATTRIBUTE.findall(word):
                value = _modern_value(translation, name, quoted or plain)
                attributes.append((_OLD_NAMES.get(name, name), value))
        else:
            name, _, value = word.partition(":")
            attributes.append((name, value))
    return attributes


def _modern_value(translation: Translation, old_name: str, value: str) -> str:
    if old_name == "post_ops":
        return value.removesuffix(";").replace(";", "+")
    if old_name == "zero_points":
        return value.replace("_", "+")
    if old_name == "scratchpad_mode" and value == "1":  # 1.1 prints the number of the mode.
        return "user"
    if old_name == "scales":  # Only binary has these, and both of its sources are named `src`.
        if "_" not in value:
            translation.notes.append(
                "the log does not say which source has the scale, so the first one has it"
            )
        return value.replace("_src", "+src1")
    return value


def _translate(translation: Translation, name: str, value: str) -> str:
    if name in _UNCHANGED:
        return _checked(value, _UNCHANGED[name])
    if name == "attr-deterministic":
        return "false" if value in ("0", "false") else "true"
    if name == "attr-dropout":  # The rate and the seed are not logged.
        tag = value.partition(":")[0] or "abx"
        return "0.5:1:" + _checked(tag, "any|abx|[a-l]+")
    if name == "attr-oscale":
        return _output_scale(translation, value)

    entries = value.split("+")
    if name == "attr-post-ops":
        return "+".join(_post_op(translation, entry) for entry in entries)
    if name in _NEUTRAL_AND_DEFAULT:
        return "+".join(_quantization(translation, name, entry) for entry in entries)
    raise Inexpressible(f"benchdnn has no attribute '{name}'")


def _checked(value: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value):
        raise Inexpressible(f"benchdnn does not take the attribute value '{value}'")
    return value


def _post_op(translation: Translation, entry: str) -> str:
    if _SUM.fullmatch(entry):
        return entry

    match = _DEPTHWISE.fullmatch(entry)
    if match:
        if match["scale"]:
            translation.notes.append("the scale of the fused depthwise convolution is left out")
        return f"dw:{match['kernel']}"

    match = _ELTWISE_POST_OP.fullmatch(entry)
    if match:
        post_op = ":".join(activation(*match.groups("0")))
        return post_op.removesuffix(":0").removesuffix(":0")

    match = _BINARY_POST_OP.fullmatch(entry)
    if match:
        algorithm, data_type, mask, tag = match.groups()
        # The log omits the tag where only one is possible. benchdnn's default would be `any`.
        return f"{benchdnn_name(algorithm, BINARY, 'post-op')}:{data_type}:{mask}:{tag or 'abx'}"

    match = _PRELU.fullmatch(entry)
    if match:
        policies = _POLICIES | {2: "per_oc"}
        return "prelu:" + _policy(int(match[1] or 0), policies, "a prelu post-op")

    raise Inexpressible(f"benchdnn has no post-op '{entry}'")


def _output_scale(translation: Translation, value: str) -> str:
    """2.x scaled the result. From 3.0 on, the same factor is a scale of the weights or source."""
    kind = translation.logged.prim_kind
    argument = "wei" if kind in (*_KINDS_WITH_WEIGHTS, "matmul") else "src"
    translation.notes.append(f"the output scale of oneDNN 2 became a scale of {argument}")
    if kind in _KINDS_WITH_WEIGHTS and value.partition(":")[0] == "2":
        return "wei:per_oc"
    return _quantization(translation, "attr-scales", f"{argument}:{value}")


def _quantization(translation: Translation, attribute: str, entry: str) -> str:
    """A scale or zero point."""
    match = _QUANTIZATION.fullmatch(entry)
    if not match:
        raise Inexpressible(f"benchdnn has no form for the scale or zero point '{entry}'")
    argument = "src" if match["argument"] == "src0" else match["argument"]
    policy = _policy(int(match["mask"]), _policies(translation, argument), argument)
    words = [argument, policy]
    if policy == "common":
        neutral, default = _NEUTRAL_AND_DEFAULT[attribute]
        value = match["value"]
        if not value or float(value) == neutral:
            value = default
        words.append(value)
    if match["type"]:
        words.append(match["type"])
    if match["groups"]:
        if policy not in ("per_oc", "per_ocic", "per_tensor"):
            raise Inexpressible(f"benchdnn takes no groups with the mask of '{entry}'")
        words.append(match["groups"])
    return ":".join(words)


def _policies(translation: Translation, argument: str) -> Mapping[int, str]:
    """benchdnn's policy for each mask. Bit N of a mask stands for dimension N."""
    call = translation.logged
    if call.prim_kind == "matmul":
        rank = translation.rank
        last_dimension = 1 << (rank - 1)
        last_two_dimensions = 3 << max(rank - 2, 0)
        all_dimensions = (1 << rank) - 1
        return {
            _EVERY_DIMENSION: "per_tensor",
            all_dimensions: "per_tensor",
            0: "common",
            last_dimension: "per_oc",
            last_two_dimensions: "per_ocic",
        }
    if call.prim_kind in _KINDS_WITH_WEIGHTS and argument.endswith("wei"):
        has_groups = re.search(r"(^|_)g\d", call.shapes) or argument != "wei"
        output_channels = 3 if has_groups else 1
        return {0: "common", output_channels: "per_oc"}
    return _POLICIES


def _policy(mask: int, policies: Mapping[int, str], what: str) -> str:
    if mask not in policies:
        raise Inexpressible(f"benchdnn has no policy for the mask {mask} on {what}")
    return policies[mask]
