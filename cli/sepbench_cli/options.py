"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


Format = Annotated[OutputFormat, Option("--format", "-f", case_sensitive=False, help="How to print results.")]
SuiteName = Annotated[str, Argument(metavar="SUITE", help="A suite's name, or its file.")]
Store = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where results are kept.", show_default="$SEPBENCH_STORE or .sepbench"),
]
Server = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Use a server. Its token is read from $SEPBENCH_TOKEN.")
]
Corpus = Annotated[
    Path | None, Option(metavar="DIR", help="Recordings to use in place of the starter corpus.")
]
Hrtf = Annotated[Path | None, Option(metavar="FILE", help="A SOFA head to use in place of KEMAR.")]
