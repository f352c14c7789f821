"""The applications whose checks are scripts of ours. A script lists its checks, and runs the one that it is given."""

import sys
from collections.abc import Iterator

from support import DEBIAN_PYTHON, HERE, Device, Verdict, from_pypi, install, judge

NEEDS_8 = "core/src/opencl/intel_gemm.cl:90 shuffles within sub-groups of 8, which the device lacks"
# In photo/src/opencl/nlmeans.cl, each work-item copies `col_dists[TEMPLATE_SIZE - 1]` while the first one writes it.
RACING = ["fastNlMeansDenoising"]


def run_checks(device: Device, python: str, script: str, **variables: str) -> Iterator[Verdict]:
    command = [python, str(HERE / script)]
    listing = device.run_plain(command, **variables)
    if listing.status != 0:
        yield Verdict(script, "FAIL", listing.output)
        return
    for name in filter(device.wants, listing.output.split()):
        run = device.run([*command, name], *["--keep-going"] * (name in RACING), **variables)
        problems = run.faults()[:1] + [run.output[-600:]] * (run.status != 0)
        # An application may fall back on its CPU path, and then agrees with that.
        yield judge(name, problems + ["it launches nothing"] * (not run.launches), "\n".join(run.faults("warning")))


def opencv(device: Device) -> Iterator[Verdict]:
    install("python3-opencv")
    for verdict in run_checks(device, DEBIAN_PYTHON, "check_opencv.py", OPENCV_OPENCL_DEVICE=":GPU:0"):
        is_excused = (verdict.name, verdict.outcome) == ("gemm", "FAIL")
        is_excused = is_excused and "8" not in device.query("CL_DEVICE_SUB_GROUP_SIZES_INTEL")
        yield Verdict(verdict.name, "skip", NEEDS_8) if is_excused else verdict


def tinygrad(device: Device) -> Iterator[Verdict]:
    install("ocl-icd-opencl-dev")
    modules = from_pypi("tinygrad==0.14.0", "numpy")
    variables = {"PYTHONPATH": str(modules), "DEV": "CL", "CACHEDB": str(device.work / "tinygrad.db")}
    return run_checks(device, sys.executable, "check_tinygrad.py", **variables)
