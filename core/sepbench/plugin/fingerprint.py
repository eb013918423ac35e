"""Hashes of all the code that can change a result, so that an edit never shows a stale score."""

import hashlib
import importlib.util
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import EntryPoint, PackageNotFoundError, distribution, distributions
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sepbench.records import digest

CORE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"\b(?:from|import)[ \t]+([\w., \t]+)")


class Fingerprint(NamedTuple):
    source: str  # of its own package alone
    whole: str  # with sepbench's source and the versions
    versions: dict[str, str]


def fingerprint_entry_point(entry: EntryPoint, requires: Iterable[str] = ()) -> Fingerprint:
    """The code as this process first found it, which is the code that it runs."""
    source = digest(entry.value, *map(_hash_tree, package_roots(entry)))
    return _complete(source, dependency_versions([entry.dist.name if entry.dist else "sepbench", *requires]))


def fingerprint_file(path: Path) -> Fingerprint:
    """A loose file declares nothing, so its neighbours and every installed version count."""
    folder = path.expanduser().resolve().parent
    imported = (
        Path(file)
        for module in list(sys.modules.values())
        if (file := getattr(module, "__dict__", {}).get("__file__"))
    )
    in_subfolders = [file for file in imported if file.is_relative_to(folder) and _is_module_of(file, folder)]
    source = _hash_files(sorted({*_importable(folder), *in_subfolders}), folder)
    return _complete(digest(path.name, source), {each.name: each.version for each in distributions()})


def fingerprint_core(*files: Path) -> Fingerprint:
    """sepbench itself, with further source `files`."""
    return _complete(digest(*map(_hash_tree, files)), dependency_versions([]))


def package_roots(entry: EntryPoint) -> list[Path]:
    """The folders, or the one file, of the top-level package that holds `entry`."""
    spec = importlib.util.find_spec(entry.module.partition(".")[0])
    return [Path(root) for root in spec.submodule_search_locations or [str(spec.origin)]] if spec else []


def source_files(root: Path) -> list[Path]:
    """Every file that could change a result, a model's weights included."""
    if root.is_file():
        return [root]
    return sorted(
        path
        for path in root.rglob("*")
        if not any(part.startswith((".", "__pycache__")) for part in path.relative_to(root).parts)
        and path.is_file()
    )


def dependency_versions(names: Iterable[str]) -> dict[str, str]:
    """The installed versions of sepbench, of `names`, and of all that they require."""
    versions = {"python": platform.python_version()}
    waiting = ["sepbench", *names]
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in versions:
            versions[name], requirements = _metadata(name)
            waiting += requirements
    return dict(sorted(versions.items()))


@cache
def _metadata(name: str) -> tuple[str, list[str]]:
    try:
        metadata = distribution(name).metadata
    except PackageNotFoundError:
        return "missing", []
    return metadata["Version"], list(_required_names(metadata.get_all("Requires-Dist") or ()))


def _required_names(lines: Iterable[str]) -> Iterator[str]:
    for requirement in (Requirement(line) for line in lines if "extra" not in line.partition(";")[2]):
        if requirement.marker is None or requirement.marker.evaluate():
            yield requirement.name


def _importable(folder: Path) -> set[Path]:
    """The folder's modules and the packages that they name, even in an import that has yet to run."""
    files: set[Path] = set()
    new = set(filter(Path.is_file, folder.glob("*.py")))
    while new:
        files |= new
        statements = b" ".join(text for file in new for text in _IMPORT.findall(file.read_bytes()))
        names = set(re.findall(r"(?<![\w.])\w+", statements.decode()))
        new = {
            file for name in names for file in (folder / name[:200]).rglob("*.py") if file.is_file()
        } - files
    return files


def _is_module_of(file: Path, folder: Path) -> bool:
    """False for a virtual environment that happens to lie under `folder`."""
    return file.relative_to(folder).parts[0] in sys.modules and file.is_file()


def _complete(source: str, versions: dict[str, str]) -> Fingerprint:
    return Fingerprint(source, digest(source, _hash_tree(CORE), versions), versions)


@cache
def _hash_tree(root: Path) -> str:
    return _hash_files(source_files(root), root)


def _hash_files(files: Iterable[Path], root: Path) -> str:
    hashes = {}
    for path in files:
        with path.open("rb") as file:
            hashes[path.relative_to(root).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)
