"""PyOpenCL's tests of arrays, algorithms, math and random numbers."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from support import Device, Run, Verdict, from_pypi

VERSION = "2026.1.5"
# In pytest's own order. The second gives a struct of the first another name, for the rest of the process.
FILES = ["test_algorithm.py", "test_array.py", "test_clmath.py", "test_clrandom.py"]
# How a test fails that takes doubles for granted: its kernel has one, or PyOpenCL has made its result a float.
NEEDS_DOUBLES = r"'double'.* requires cl_khr_fp64|assert dtype\('float(32'\).*float64|64'\).*float32)"


def find_tests(modules: Path) -> Path:
    """Only the source package has them."""
    tests = modules / f"pyopencl-{VERSION}" / "test"
    if not tests.exists():
        download = ["download", "-q", "--no-deps", "--no-binary", "pyopencl", f"pyopencl=={VERSION}"]
        subprocess.run([sys.executable, "-m", "pip", *download], cwd=modules, check=True)
        subprocess.run(["tar", "xf", f"pyopencl-{VERSION}.tar.gz", f"pyopencl-{VERSION}/test"], cwd=modules, check=True)
    return tests


def pytest(start: Callable[..., Run], device: Device, modules: Path, selection: list[str]) -> dict[str, Verdict]:
    """By a test's name, without that of the device."""
    report = device.work / "report.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--junitxml={report}", "--tb=short"]
    command += ["-o", "junit_logging=system-err", *selection]
    run = start(command, PYTHONPATH=str(modules), XDG_CACHE_HOME=str(device.work), PYOPENCL_TEST="0")
    if not report.exists():
        return {"pytest": Verdict("pytest", "FAIL", f"status {run.status}\n{run.output[-2000:]}")}
    verdicts = {}
    for case in ElementTree.parse(report).iter("testcase"):
        function, _, parameters = case.attrib["name"].partition("[")
        name = f"{function}[{re.sub('<context factory.*?>>-?', '', parameters)}".removesuffix("]") + "]"
        problems = Run(0, case.findtext("system-err", ""), []).faults()[:1]
        problems += [it.get("message", "")[:600] for it in [*case.iter("failure"), *case.iter("error")]]
        reasons = [it.get("message", "") for it in case.iter("skipped")]
        outcome = "FAIL" if problems else "skip" if reasons else "pass"
        verdicts[name] = Verdict(name, outcome, "\n".join(problems + reasons))
    return verdicts


def run(device: Device) -> Iterator[Verdict]:
    modules = from_pypi(f"pyopencl=={VERSION}", "pytest", "mako", "scipy")
    files = [str(find_tests(modules) / name) for name in FILES]
    ours = pytest(device.run, device, modules, [*files, "-k", device.only.replace("|", " or ")])
    if "cl_khr_fp64" not in device.query("CL_DEVICE_EXTENSIONS"):
        for name, verdict in ours.items():
            if verdict.outcome == "FAIL" and re.search(NEEDS_DOUBLES, verdict.detail):
                ours[name] = Verdict(name, "skip", "it needs doubles, which the device does not claim")
    failed = sorted({name.partition("[")[0] for name, verdict in ours.items() if verdict.outcome == "FAIL"})
    theirs = pytest(device.run_on_pocl, device, modules, [*files, "-k", " or ".join(failed)]) if failed else {}
    for name, verdict in ours.items():
        is_excused = verdict.outcome == "FAIL" and name != "pytest" and name in theirs
        is_excused = is_excused and theirs[name].outcome != "pass"
        yield Verdict(name, "skip", f"PoCL does not pass it either: {verdict.detail}") if is_excused else verdict
