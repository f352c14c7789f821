"""Compares a function of OpenCV on `UMat` with its CPU path. No tolerance is wider than in its `test/ocl`."""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

RANDOM = np.random.default_rng(1)
ROWS, COLUMNS = 61, 83


def picture(channels: int) -> Any:
    """Smooth shapes with some noise."""
    y, x = np.mgrid[:ROWS, :COLUMNS]
    shapes = np.dstack([120 + 90 * np.sin(x / (5 + n)) * np.cos(y / (7 - n)) for n in range(channels)])
    return np.clip(shapes + RANDOM.normal(0, 8, shapes.shape), 0, 255).astype(np.uint8).squeeze()


def floats(*shape: int) -> Any:
    return RANDOM.uniform(0.1, 2, shape).astype(np.float32)


GRAY, OTHER, COLOR, RGBA = picture(1), picture(1)[::-1].copy(), picture(3), picture(4)
A, B, SQUARE = floats(ROWS, COLUMNS), floats(ROWS, COLUMNS), floats(64, 64)
TURN = cv2.getRotationMatrix2D((40, 30), 20, 1.1)
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))
TABLE, WEIGHTS = RANDOM.integers(0, 256, 256, np.uint8), floats(5, 5) / 25
MAP_Y, MAP_X = (np.mgrid[:ROWS, :COLUMNS] * 0.9 + 1.25).astype(np.float32)

# A function, its arrays, and how far the two results may be apart: absolutely, or for floats relative to the largest.
CHECKS: dict[str, tuple[Callable[..., Any], list[Any], float]] = {
    "add": (cv2.add, [GRAY, OTHER], 0),
    "subtract": (cv2.subtract, [GRAY, OTHER], 0),
    "multiply": (cv2.multiply, [A, B], 0),
    "divide": (cv2.divide, [A, B], 1e-3),
    "absdiff": (cv2.absdiff, [GRAY, OTHER], 0),
    "addWeighted": (lambda a, b: cv2.addWeighted(a, 0.3, b, 0.6, 4), [A, B], 3e-4),
    "bitwise_xor": (cv2.bitwise_xor, [GRAY, OTHER], 0),
    "compare": (lambda a, b: cv2.compare(a, b, cv2.CMP_GT), [A, B], 0),
    "inRange": (lambda a: cv2.inRange(a, (40, 50, 60), (180, 190, 200)), [COLOR], 0),
    "exp": (cv2.exp, [A], 1e-5),
    "log": (cv2.log, [A], 1e-5),
    "pow": (lambda a: cv2.pow(a, 1.7), [A], 1e-5),
    "magnitude": (cv2.magnitude, [A, B], 1e-5),
    "cartToPolar": (lambda a, b: cv2.cartToPolar(a, b)[0], [A, B], 1e-5),
    "convertScaleAbs": (lambda a: cv2.convertScaleAbs(a, alpha=90), [A], 1),
    "transpose": (cv2.transpose, [RGBA], 0),
    "flip": (lambda a: cv2.flip(a, -1), [COLOR], 0),
    "LUT": (cv2.LUT, [GRAY, TABLE], 0),
    "split": (lambda a: cv2.split(a)[1], [COLOR], 0),
    "copyMakeBorder": (lambda a: cv2.copyMakeBorder(a, 3, 4, 5, 6, cv2.BORDER_REFLECT_101), [COLOR], 0),
    "sumElems": (cv2.sumElems, [COLOR], 0),
    "countNonZero": (cv2.countNonZero, [GRAY // 128], 0),
    "minMaxLoc": (lambda a: np.hstack(cv2.minMaxLoc(a)), [A], 0),
    "meanStdDev": (lambda a, mask: cv2.meanStdDev(a, mask=mask)[1], [GRAY, OTHER // 128], 1e-3),
    "norm": (lambda a, b, mask: cv2.norm(a, b, cv2.NORM_L2, mask), [A, B, OTHER // 128], 1e-6),
    "reduce": (lambda a: cv2.reduce(a, 1, cv2.REDUCE_MAX), [A], 0),
    "gemm": (lambda a, b, c: cv2.gemm(a, b, 1.5, c, 0.5), [SQUARE, SQUARE.T.copy(), SQUARE], 1e-4),
    "gemm_complex": (lambda a, b, c: cv2.gemm(a, b, 1.5, c, 0.5), [floats(35, 35, 2) for _ in "abc"], 1e-4),
    "dft": (lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), [floats(48, 60)], 1e-5),
    "cvtColor_gray": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2GRAY), [COLOR], 0),
    "cvtColor_hsv": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), [COLOR], 0),
    "cvtColor_lab": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2Lab), [COLOR], 0),
    "threshold": (lambda a: cv2.threshold(a, 120, 255, cv2.THRESH_TOZERO)[1], [GRAY], 0),
    "blur": (lambda a: cv2.blur(a, (7, 7)), [GRAY], 1),
    "GaussianBlur": (lambda a: cv2.GaussianBlur(a, (5, 5), 1.2), [COLOR], 4),
    "medianBlur": (lambda a: cv2.medianBlur(a, 5), [GRAY], 0),
    "bilateralFilter": (lambda a: cv2.bilateralFilter(a, 5, 30, 3), [GRAY], 1),
    "filter2D": (lambda a: cv2.filter2D(a, -1, WEIGHTS), [GRAY], 1),
    "Sobel": (lambda a: cv2.Sobel(a, cv2.CV_32F, 1, 0), [GRAY], 1e-6),
    "Laplacian": (lambda a: cv2.Laplacian(a, cv2.CV_32F, ksize=5), [A], 1e-6),
    "erode": (lambda a: cv2.erode(a, CROSS), [GRAY], 0),
    "dilate": (lambda a: cv2.dilate(a, CROSS), [RGBA], 0),
    "resize": (lambda a: cv2.resize(a, (120, 90), interpolation=cv2.INTER_LINEAR), [RGBA], 1),
    "resize_area": (lambda a: cv2.resize(a, (30, 25), interpolation=cv2.INTER_AREA), [COLOR], 1),
    "warpAffine": (lambda a: cv2.warpAffine(a, TURN, (70, 50), borderMode=cv2.BORDER_CONSTANT), [A], 2e-2),
    "remap": (lambda a, x, y: cv2.remap(a, x, y, cv2.INTER_LINEAR), [GRAY, MAP_X, MAP_Y], 1),
    "pyrDown": (cv2.pyrDown, [COLOR], 1),
    "pyrUp": (cv2.pyrUp, [GRAY], 1),
    "integral": (cv2.integral, [GRAY], 0),
    "equalizeHist": (cv2.equalizeHist, [GRAY], 1),
    "CLAHE": (lambda a: cv2.createCLAHE(3, (4, 4)).apply(a), [GRAY], 1),
    "cornerHarris": (lambda a: cv2.cornerHarris(a, 3, 3, 0.04), [GRAY], 1e-6),
    "matchTemplate": (lambda a, b: cv2.matchTemplate(a, b, cv2.TM_SQDIFF), [GRAY, GRAY[8:17, 9:20].copy()], 1e-4),
    "fastNlMeansDenoising": (lambda a: cv2.fastNlMeansDenoising(a, None, 10, 3, 7), [GRAY], 1),
}


def check(function: Callable[..., Any], arrays: list[Any], tolerance: float) -> None:
    cv2.ocl.setUseOpenCL(False)
    expected = np.asarray(function(*arrays))
    cv2.ocl.setUseOpenCL(True)
    result = function(*map(cv2.UMat, arrays))
    actual = np.asarray(result.get() if isinstance(result, cv2.UMat) else result)
    scale = np.abs(expected).max() if expected.dtype.kind == "f" else 1
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=0, atol=tolerance * scale)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check(*CHECKS[sys.argv[1]])
    else:
        print(*CHECKS)
