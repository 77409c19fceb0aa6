"""Install Python and libseccomp from conda-forge. install.sh runs this on Python 3.8 or later."""

import asyncio
import sys

import rattler


async def install_python(version: str, prefix: str) -> None:
    """Install the newest release of `version`, such as 3.13, in the directory `prefix`."""
    specs = [f"python {version}.*", f"python_abi * *_cp{version.replace('.', '')}", "libseccomp"]
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual_packages)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_python(*sys.argv[1:]))
