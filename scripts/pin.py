"""Write constraints.txt from pyproject.toml, and check that every supported platform has wheels.

    python scripts/pin.py            # Keep the pins, and add or drop what pyproject.toml did.
    python scripts/pin.py --upgrade  # Move to the newest releases.

It needs uv, from the `lint` extra, and passes its arguments to `uv pip compile`.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:3],
}
OLDEST_MACOS = "14.0"


def resolve(*options: str) -> None:
    """Leave out PyTorch: which build fits, and which GPU libraries it needs, is up to the user."""
    command = sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--excludes", "-"
    subprocess.run(
        [*command, "--quiet", f"--python={sys.executable}", *options],
        input=b"torch",
        stdout=subprocess.DEVNULL,
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        check=True,
    )


def check_wheels(platform: str) -> None:
    for python in PLATFORMS[platform]:
        target = f"--python-platform={platform}", f"--python-version={python}"
        resolve("--extra=test", "--constraints=constraints.txt", "--no-build", *target)
    print(f"Every pin has a wheel for {platform}")


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [f"--extra={name}" for name in project["optional-dependencies"] if name != "benchmark"]
    resolve(
        *extras,
        "--universal",
        f"--python-version={PYTHONS[0]}",
        "--no-annotate",
        "--custom-compile-command=python scripts/pin.py",
        "--output-file=constraints.txt",
        *sys.argv[1:],
    )
    with ThreadPoolExecutor(len(PLATFORMS)) as threads:
        list(threads.map(check_wheels, PLATFORMS))


if __name__ == "__main__":
    main()
