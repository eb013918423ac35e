"""Finding a Redis-compatible server, or fetching conda-forge's Valkey."""

import asyncio
import fcntl
import logging
import os
import shutil
from pathlib import Path

from sepbench.errors import ServiceError

VALKEY_VERSION = "9.1.0"
logger = logging.getLogger("sepbench.up")


def find_redis_server() -> Path:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return Path(found)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sepbench")
    prefix = cache / f"valkey-{VALKEY_VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete := prefix / ".complete").exists():
            asyncio.run(_fetch(prefix))
            complete.touch()
    return prefix / "bin" / "valkey-server"


async def _fetch(prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise ServiceError(
            "there is no redis-server or valkey-server on PATH. Install one, or let sepbench fetch Valkey "
            "by installing its extra: pip install '.[valkey]'"
        ) from None
    logger.info("fetching Valkey %s from conda-forge into %s", VALKEY_VERSION, prefix)
    try:
        wanted = [f"valkey-server=={VALKEY_VERSION}"]
        records = await rattler.solve(
            ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:
        raise ServiceError(
            f"cannot fetch Valkey: {error}. Put a redis-server or valkey-server on PATH"
        ) from error
