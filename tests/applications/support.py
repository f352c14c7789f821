"""Installs an application, and runs it under `xegen exec`."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "xegen-applications"
# Debian's modules are not those of another Python on the path.
DEBIAN_PYTHON = "/usr/bin/python3"


def install(*packages: str) -> None:
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status}"]
    missing = [it for it in packages if subprocess.run([*query, it], capture_output=True).stdout != b"installed"]
    apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if missing:
        subprocess.run([*apt, "update"], check=True)
        command = [*apt, "install", "-y", "--no-install-recommends", *missing]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def from_pypi(*packages: str) -> Path:
    """Gives a folder for PYTHONPATH, which is named for the first package."""
    folder = CACHE / packages[0].replace("==", "-")
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-t", f"{work}/new", *packages], check=True)
            Path(work, "new").rename(folder)
    return folder


@dataclass
class Run:
    status: int
    output: str
    # The name of the kernel of each launch.
    launches: list[str]

    def faults(self, severity: str = "error") -> list[str]:
        return re.findall(rf"xegen: {severity}: (.*(?:\n    .*)?)", self.output)


@dataclass
class Device:
    """The options of `xegen exec`, and which of a suite's tests to run."""

    options: list[str]
    only: str
    work: Path
    counts: Path | None

    def wants(self, name: str) -> bool:
        return re.search(self.only, name) is not None

    def run(self, command: Sequence[str | Path], *options: str, **variables: str) -> Run:
        with tempfile.NamedTemporaryFile("r", dir=self.work) as counts:
            added = [it for it in options if it not in self.options]
            prefix = [os.environ["XEGEN"], "exec", *self.options, *added, "--counts", counts.name, "--"]
            result = self.run_plain([*prefix, *command], **variables)
            lines = counts.readlines()
        result.launches = [json.loads(line)["kernel"] for line in lines]
        if self.counts:
            with self.counts.open("a") as kept:
                kept.writelines(lines)
        return result

    def run_plain(self, command: Sequence[str | Path], **variables: str) -> Run:
        """No application finds what it has cached in an earlier run."""
        caches = {name: str(self.work) for name in ["OPENCV_OPENCL_CACHE_DIR", "POCL_CACHE_DIR"]}
        done = subprocess.run(
            command, env=os.environ | caches | variables, cwd=self.work, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        )
        return Run(done.returncode, re.sub(r"\x1b\[[0-9;]*m", "", done.stdout), [])

    def query(self, name: str) -> list[str]:
        install("clinfo")
        return self.run(["clinfo", "--raw", "--prop", name]).output.split()

    def run_on_pocl(self, command: Sequence[str | Path], **variables: str) -> Run:
        install("pocl-opencl-icd")
        return self.run_plain(command, OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd", **variables)


@dataclass
class Verdict:
    name: str
    # "pass", "FAIL", or "skip".
    outcome: str
    detail: str = ""


def judge(name: str, problems: Sequence[str], detail: str = "") -> Verdict:
    return Verdict(name, "FAIL", "\n".join(problems)) if problems else Verdict(name, "pass", detail)
