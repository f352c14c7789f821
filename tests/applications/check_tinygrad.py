"""Compares what tinygrad computes through OpenCL with NumPy's values."""

import sys
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Context, Tensor, nn

RANDOM = np.random.default_rng(1)


def normal(*shape: int) -> Any:
    return RANDOM.standard_normal(shape).astype(np.float32)


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def expect(tensor: Tensor, values: Any, tolerance: float = 1e-4) -> None:
    np.testing.assert_allclose(tensor.numpy(), values, rtol=tolerance, atol=tolerance)


def matrix_product() -> None:
    for rows, inner, columns in [(128, 96, 64), (37, 53, 29)]:
        a, b = normal(rows, inner), normal(inner, columns)
        expect(Tensor(a) @ Tensor(b), a.astype(float) @ b)


def half_product() -> None:
    a, b = normal(64, 64).astype(np.float16), normal(64, 64).astype(np.float16)
    expect(Tensor(a) @ Tensor(b), a.astype(float) @ b, 2e-2)


def convolution() -> None:
    pictures, weights = normal(2, 8, 24, 24), normal(16, 8, 3, 3)
    windows = sliding_window_view(np.pad(pictures, [(0, 0), (0, 0), (1, 1), (1, 1)]), (1, 1, 3, 3))[..., 0, 0, :, :]
    sums = np.einsum("nchwyx,ocyx->nohw", windows.astype(float), weights)
    pooled = np.maximum(sums, 0).reshape(2, 16, 12, 2, 12, 2).max((3, 5))
    expect(Tensor(pictures).conv2d(Tensor(weights), padding=1).relu().max_pool2d(), pooled)


def attention() -> None:
    queries, keys, values = (normal(2, 4, 48, 32) for _ in range(3))
    scores = np.where(np.tri(48, dtype=bool), queries.astype(float) @ keys.swapaxes(-1, -2) / 32**0.5, -np.inf)
    actual = Tensor(queries).scaled_dot_product_attention(Tensor(keys), Tensor(values), is_causal=True)
    expect(actual, softmax(scores) @ values)


def training_step() -> None:
    inputs, labels, rate = normal(32, 40), RANDOM.integers(0, 10, 32, np.int32), 0.1
    first, second = normal(40, 64) / 6, normal(64, 10) / 8
    hidden = np.maximum(inputs.astype(float) @ first, 0)
    chances = softmax(hidden @ second)
    slope = (chances - np.eye(10)[labels]) / len(labels)

    weights = [Tensor(it).realize() for it in (first, second)]
    optimizer = nn.optim.SGD(weights, lr=rate)
    with Context(TRAINING=1):
        optimizer.zero_grad()
        loss = ((Tensor(inputs) @ weights[0]).relu() @ weights[1]).sparse_categorical_crossentropy(Tensor(labels))
        loss.backward().realize(*optimizer.schedule_step())
    expect(loss, -np.log(chances[np.arange(32), labels]).mean())
    expect(weights[0], first - rate * inputs.T @ (slope @ second.T * (hidden > 0)), 1e-5)
    expect(weights[1], second - rate * hidden.T @ slope, 1e-5)


CHECKS = {check.__name__: check for check in [matrix_product, half_product, convolution, attention, training_step]}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        CHECKS[sys.argv[1]]()
    else:
        print(*CHECKS)
