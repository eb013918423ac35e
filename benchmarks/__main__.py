"""Run benchmarks on one thread: `python -m benchmarks DATA [NAME...] [--write]`."""

import argparse
import os
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Measurement

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
HEADER = (
    "| Feature | Input | Through | Seconds | Peak MB | Peer | Peer's seconds | Ratio | Target | Note |\n"
    "|---|---|---|--:|--:|---|--:|--:|---|---|"
)


def row(each: Measurement) -> str:
    cells = (
        each.feature,
        each.size,
        each.interface,
        f"{each.seconds:.3g}",
        "" if each.peak_mb is None else f"{each.peak_mb:.0f}",
        each.peer,
        "" if each.peer_seconds is None else f"{each.peer_seconds:.3g}",
        "" if each.peer_seconds is None else f"{each.peer_seconds / each.seconds:.1f}x",
        each.target + {True: ": met", False: ": **missed**", None: ""}[each.met],
        each.note,
    )
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    known = [each.name[6:] for each in pkgutil.iter_modules([str(HERE)]) if each.name.startswith("bench_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a corpus with speech/, music/, events/, rir/ and hrtf/")
    parser.add_argument("names", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for name in arguments.names:
        print(f"\n## {name}\n\n{HEADER}")
        lines = [HEADER]
        for measurement in import_module(f"benchmarks.bench_{name}").measure(arguments.data.resolve()):
            lines.append(row(measurement))
            print(lines[-1], flush=True)
        if arguments.write:
            marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            before, after = marked.split(PAGE.read_text(), maxsplit=1)
            PAGE.write_text(before + "\n".join(lines) + "\n" + after)


if __name__ == "__main__":
    main()
