"""Install conda-forge's Compose and grpcurl, which the deployment tests use, under the given folder."""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(prefix: Path) -> None:
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["docker-compose", "grpcurl"], virtual_packages=virtual)
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(fetch(Path(sys.argv[1]).resolve()))
