"""CLBlast's correctness tests. Each program tries one routine in every precision."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from support import HERE, Device, Verdict, install, judge

SCALARS = "routines/levelx gives the kernel `alphas` as halves, and it reads them as `real_arg`, which is float"
# Tests of CLBlast 1.5.3 that no device can pass. They fail with Intel's compiler too.
FAULTY = {
    "iHAMAX": "test/wrapper_cblas.hpp:489 converts the reference's index to halves as if it were a float",
    "HAXPYBATCHED": SCALARS,
    "HGEMMBATCHED": SCALARS,
}


def judge_routine(section: str) -> Verdict:
    """`section` is what a program prints for one precision."""
    name = re.findall(r"for the '(\w+)' routine", section)[0]
    counts = re.search(r"(\d+) test.s. passed\n.*\n +(\d+) test.s. failed", section)
    faults = re.findall(r"xegen: error: (.*\n.*)", section)[:1]
    if "All tests skipped: Unsupported precision" in section:
        return Verdict(name, "skip", "the device lacks the precision")
    if not counts:
        return Verdict(name, "FAIL", section[-600:])
    problems = faults + [f"{counts[2]} failed"] * (counts[2] != "0") + ["none passed"] * (counts[1] == "0")
    return Verdict(name, "skip", FAULTY[name]) if problems and name in FAULTY else judge(name, problems)


def run(device: Device) -> Iterator[Verdict]:
    install("clblast-tests")
    cutter = device.work / "cut_sizes.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", HERE / "cut_sizes.c", "-o", cutter], check=True)
    for program in sorted(Path("/usr/bin").glob("clblast_test_x*")):
        name = program.name.removeprefix("clblast_test_")
        if device.wants(name):
            smaller = ["env", f"LD_PRELOAD={cutter}"] * (name == "xconvgemm")
            # Without a buffer, a fault is printed in the section that it belongs to.
            result = device.run([*smaller, "stdbuf", "-o0", program, "-q"])
            yield from map(judge_routine, re.split(r"(?=\* Running on OpenCL device)", result.output)[1:])
            if result.status not in (0, 1) or not result.launches:
                yield Verdict(name, "FAIL", f"status {result.status}, after {len(result.launches)} launches")
