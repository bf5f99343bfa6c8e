"""The default workload. It runs on the target without benchlab, under MindSpore's Python.

python _operators.py graph|pynative STEPS OPERATOR...
"""

import sys

OPERATORS: dict[str, tuple[str, dict[str, int], list[tuple[int, ...]]]] = {
    "conv2d": ("Conv2D", {"out_channel": 32, "kernel_size": 3}, [(8, 16, 56, 56), (32, 16, 3, 3)]),
    "conv3d": (
        "Conv3D",
        {"out_channel": 16, "kernel_size": 3},
        [(2, 8, 16, 28, 28), (16, 8, 3, 3, 3)],
    ),
    "matmul": ("MatMul", {}, [(512, 512), (512, 512)]),
    "batchmatmul": ("BatchMatMul", {}, [(16, 128, 64), (16, 64, 128)]),
    "logsoftmax": ("LogSoftmax", {}, [(256, 4096)]),
    "lrn": ("LRN", {}, [(8, 32, 28, 28)]),
}
"""Each operator's class, attributes and input shapes. Pooling, Softmax and ReLU bypass oneDNN."""


def main(mode: str, steps: str, *names: str) -> None:
    import mindspore
    import numpy

    class Network(mindspore.nn.Cell):  # type: ignore[misc]
        def __init__(self, operator: object) -> None:
            super().__init__()
            self.operator = operator

        def construct(self, *inputs: object) -> object:
            return self.operator(*inputs)  # type: ignore[operator]

    mindspore.set_device("CPU")
    mindspore.set_context(mode=getattr(mindspore, f"{mode.upper()}_MODE"))
    random = numpy.random.default_rng(0)
    for name in names:
        operator, attributes, shapes = OPERATORS[name]
        network = Network(getattr(mindspore.ops, operator)(**attributes))
        inputs = [mindspore.Tensor(random.random(shape, dtype=numpy.float32)) for shape in shapes]
        for _ in range(int(steps)):
            network(*inputs).asnumpy()  # Operators are asynchronous, and asnumpy waits for them.


if __name__ == "__main__":
    main(*sys.argv[1:])
