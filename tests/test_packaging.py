"""The package as users get it: built, installed elsewhere, and run from outside the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from unmask.cli import COMMANDS

ROOT = Path(__file__).resolve().parents[1]
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def install(requirement, target):
    pip = sys.executable, "-m", "pip"
    run(*pip, "install", *OFFLINE, "--no-compile", "--target", target, requirement)
    return target


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, source)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture
def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    isolated = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    isolated["GIT_CONFIG_GLOBAL"] = os.devnull
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *step, cwd=source, env=isolated)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_an_install_is_complete_and_runs_outside_the_checkout(origin, source, tmp_path, request):
    site = install(request.getfixturevalue(origin), tmp_path / "site")
    assert files_in(site / "unmask") == files_in(source / "src/unmask")
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = run(sys.executable, "-c", "import unmask; print(unmask.__file__)", **outside)
    assert Path(found.stdout.strip()).is_relative_to(site)
    command = shutil.which(
        "unmask", path=os.pathsep.join(map(str, [site / "bin", site / "Scripts"]))
    )
    run(command, "noise", "speech-shaped", "--duration", 1, "-o", "noise.wav", **outside)
    assert (tmp_path / "noise.wav").stat().st_size > 2 * 16000


def test_a_read_only_install_works_with_no_cache_and_no_home(wheel, tmp_path):
    site = install(wheel, tmp_path / "site")
    # Permissions do not stop root, but nobody can make a folder where a file is in the way.
    (tmp_path / "no-home").touch()
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NUMBA_", "XDG_", "PYTHONPYCACHE"))
    }
    environment |= {"HOME": str(tmp_path / "no-home"), "PYTHONPATH": str(site)}
    script = (
        "import numpy as np, unmask\n"
        "bands = unmask.gammatone(np.sin(2 * np.pi * 80 / 16000 * np.arange(16000)), 16000)\n"
        "print(bands[0, 8000:].max(), unmask.__file__)"
    )
    before, folders = files_in(tmp_path), [site, *filter(Path.is_dir, site.rglob("*"))]
    try:
        for folder in folders:
            folder.chmod(0o555)
        result = run(sys.executable, "-c", script, cwd=site, env=environment)
    finally:
        for folder in folders:
            folder.chmod(0o755)
    gain, location = result.stdout.strip().split(maxsplit=1)
    assert float(gain) == pytest.approx(1, abs=0.01)
    assert Path(location).is_relative_to(site)
    assert (result.stderr, files_in(tmp_path)) == ("", before)


def test_the_constraints_pin_every_dependency_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        each for name, each in project["optional-dependencies"].items() if name != "benchmark"
    ]
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    # A line that names an index or a host is no requirement with a version, and fails here.
    pinned = {
        pin.name: str(pin.specifier).removeprefix("==")
        for pin in (Requirement(line) for line in lines if not line.startswith("#"))
        if not pin.marker or pin.marker.evaluate()
    }
    assert all(version[:1].isdigit() for version in pinned.values())
    assert not [name for name in pinned if name.startswith(("torch", "nvidia", "cuda", "triton"))]
    for needed in map(Requirement, chain(project["dependencies"], *extras)):
        if needed.name != "torch" and (not needed.marker or needed.marker.evaluate()):
            version = pinned.get(canonicalize_name(needed.name))
            assert version and version in needed.specifier, f"{needed}: run python scripts/pin.py"


def test_help_loads_no_numerical_library():
    result = run(sys.executable, "-X", "importtime", "-m", "unmask", "--help")
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"av", "matplotlib", "numba", "numpy", "scipy", "sklearn", "soundfile"}
    assert all(command.__name__ in result.stdout for command in COMMANDS)
