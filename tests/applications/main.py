"""Runs one suite, and prints what has come of each of its tests."""

import argparse
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

import suite_clblast
import suite_darktable
import suite_piglit
import suite_pyopencl
import suite_scripts
from support import Device

SUITES = {
    "clinfo": suite_piglit.clinfo,
    "piglit": suite_piglit.run,
    "pyopencl": suite_pyopencl.run,
    "clblast": suite_clblast.run,
    "opencv": suite_scripts.opencv,
    "darktable": suite_darktable.run,
    "tinygrad": suite_scripts.tinygrad,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/applications", allow_abbrev=False)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the tests whose names match it")
    parser.add_argument("--counts", type=Path, metavar="FILE", help="add the counts of each launch to it")
    arguments, options = parser.parse_known_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as work:
        for verdict in SUITES[arguments.suite](Device(options, arguments.only, Path(work), arguments.counts)):
            counts[verdict.outcome] += 1
            if verdict.detail or verdict.outcome != "pass":
                print(f"{verdict.outcome} {verdict.name}\n{textwrap.indent(verdict.detail, '    ')}", flush=True)
    print(f"{counts['pass']} passed, {counts['FAIL']} failed, {counts['skip']} skipped")
    return int(counts["FAIL"] > 0 or counts["pass"] == 0)


if __name__ == "__main__":
    sys.exit(main())
