"""The programs that test the host's interface: clinfo, and piglit's `api` and `custom` tests."""

import re
from collections.abc import Iterator
from pathlib import Path

from support import Device, Run, Verdict, install, judge


def clinfo(device: Device) -> Iterator[Verdict]:
    install("clinfo")
    run = device.run(["clinfo"])
    problems = re.findall(r".*<.*error.*", run.output) + [f"status {run.status}"] * (run.status != 0)
    found = re.search(r"Number of platforms +1\n(?s:.*)Number of devices +1\n", run.output)
    yield judge("clinfo", problems + ["it does not find one platform and one device"] * (not found))


def has_passed(run: Run) -> bool:
    """One that has subtests prints no result of its own, and says it by its status."""
    return run.status == 0 and '"pass"' in run.output and '"fail"' not in run.output


def run(device: Device) -> Iterator[Verdict]:
    install("piglit")
    for test in sorted(Path("/usr/lib").glob("*/piglit/bin/cl-*")):
        if test.name.startswith(("cl-api-", "cl-custom-")) and device.wants(test.name):
            ours = device.run([test])
            if has_passed(ours):
                yield judge(test.name, ours.faults())
            elif has_passed(device.run_on_pocl([test])):
                yield Verdict(test.name, "FAIL", ours.output)
            else:
                yield Verdict(test.name, "skip", "PoCL does not pass it either")
