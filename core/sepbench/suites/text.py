"""Reading suite files and manifests."""

from pathlib import Path

from sepbench.errors import InputError

MAX_BYTES = 100_000_000


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(
                f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a suite file or a manifest"
            )
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in Excel, as CSV UTF-8)") from error
