"""Develops a generated picture with many modules, through OpenCL and on the CPU."""

import math
import random
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from support import Device, Verdict, install, judge

WIDTH, HEIGHT = 96, 64
# The picture has a gray frame, since the CPU path of `sharpen` leaves the edge as it is.
FRAME = 12
# Half a step of an 8-bit picture.
TOLERANCE = 0.5 / 255
# Each module's last kernel, the version of its parameters, and their values. A whole number is an `int` there.
MODULES: dict[str, tuple[str, int, list[float]]] = {
    "exposure": ("exposure", 6, [0, 0.0, 0.3, 50.0, -4.0, 0]),
    "graduatednd": ("graduatedndp", 1, [0.5, 0.0, 20.0, 50.0, 0.1, 0.2]),
    "colisa": ("colisa", 1, [0.1, 0.05, 0.1]),
    "shadhi": ("shadows_highlights_mix", 5, [0, 10.0, 30.0, 0.0, -30.0, 0.0, 50.0, 100.0, 50.0, 127, 1e-6, 0]),
    "bilat": ("laplacian_assemble", 3, [1, 0.5, 0.5, 0.25, 0.5]),
    "colorcorrection": ("colorcorrection", 1, [3.0, 5.0, -2.0, -4.0, 1.0]),
    "colorcontrast": ("colorcontrast", 2, [1.1, 0.0, 1.1, 0.0, 1]),
    "velvia": ("velvia", 2, [20.0, 1.0]),
    "vibrance": ("vibrance", 2, [20.0]),
    "colorize": ("colorize", 2, [0.1, 0.2, 90.0, 50.0, 2]),
    "bloom": ("bloom_mix", 1, [10.0, 90.0, 10.0]),
    "sharpen": ("sharpen_mix", 1, [2.0, 0.5, 0.5]),
    "soften": ("soften_mix", 1, [10.0, 100.0, 0.1, 20.0]),
    "splittoning": ("splittoning", 1, [0.0, 0.3, 0.2, 0.3, 0.5, 33.0]),
    # Only with dithering does its CPU path fall off by a cosine, as its kernel does.
    "vignette": ("vignette", 4, [80.0, 50.0, -0.3, -0.3, 0.0, 0.0, 0, 1.0, 1.0, 2, 1]),
    "flip": ("flip", 2, [2]),
}


def write_picture(path: Path) -> None:
    noise = random.Random(1)
    values = [
        0.3 + 0.22 * math.sin(x / (5 + 2 * channel)) * math.cos(y / (9 - channel)) + noise.uniform(-0.02, 0.02)
        if FRAME <= x < WIDTH - FRAME and FRAME <= y < HEIGHT - FRAME else 0.3
        for y in range(HEIGHT) for x in range(WIDTH) for channel in range(3)
    ]
    path.write_bytes(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + struct.pack(f"<{len(values)}f", *values))


def read_picture(path: Path) -> tuple[float, ...]:
    *_, values = path.read_bytes().split(b"\n", 3)
    return struct.unpack(f"<{len(values) // 4}f", values)


def history(modules: list[str]) -> str:
    def step(number: int, name: str) -> str:
        _, version, values = MODULES[name]
        packed = b"".join(struct.pack("<i" if isinstance(value, int) else "<f", value) for value in values)
        return (
            f'<rdf:li darktable:num="{number}" darktable:operation="{name}" darktable:enabled="1" '
            f'darktable:modversion="{version}" darktable:params="{packed.hex()}" darktable:multi_priority="0"/>'
        )

    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
            darktable:auto_presets_applied="1" darktable:history_end="{len(modules)}" darktable:iop_order_version="2">
        <darktable:history><rdf:Seq>{"".join(step(*it) for it in enumerate(modules))}</rdf:Seq></darktable:history>
        </rdf:Description></rdf:RDF></x:xmpmeta>"""


def run(device: Device) -> Iterator[Verdict]:
    install("darktable")
    work, modules = device.work, [name for name in MODULES if device.wants(name)]
    write_picture(work / "in.pfm")
    (work / "in.xmp").write_text(history(modules))

    def command(output: str) -> list[str]:
        folders = ["--configdir", str(work / "config"), "--cachedir", str(work / "cache")]
        return ["darktable-cli", "in.pfm", "in.xmp", output, "--core", *folders, "-d", "perf", "-d", "opencl"]

    reference = device.run_plain([*command("cpu.pfm"), "--disable-opencl"])
    ours = device.run([*command("gpu.pfm"), "--conf", "opencl=TRUE"])
    problems = ours.faults() + [it.output[-1000:] for it in (reference, ours) if it.status != 0]
    problems += [f"`{name}` did not run through OpenCL" for name in modules if MODULES[name][0] not in ours.launches]
    problems += re.findall(r"processed `.*' on CPU", ours.output)
    if problems:
        yield judge("picture", problems)
        return
    pairs = zip(read_picture(work / "cpu.pfm"), read_picture(work / "gpu.pfm"), strict=True)
    errors = [abs(a - b) for a, b in pairs]
    worst, mean = max(errors), sum(errors) / len(errors)
    figures = f"{len(modules)} modules in {len(ours.launches)} launches: worst error {worst:.2g}, mean {mean:.2g}"
    is_close = all(error <= TOLERANCE for error in errors)
    yield judge("picture", [figures] * (not is_close), "\n".join([figures, *ours.faults("warning")]))
