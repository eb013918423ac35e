"""Reading suite files and manifests."""

from pathlib import Path

from sepbench.errors import InputError

MAX_BYTES = 100_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise InputError(
                f"{path}: expected a suite file or a manifest of at most {MAX_BYTES // 10**6} MB"
            )
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in Excel, as CSV UTF-8)") from error
