"""linserve as a user installs it: outside the checkout, with only the dependencies that it declares."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import service as support
from tests.support.service import Service, ok

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = ["app", "models", "migrations", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]


def run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def needed(requirements, extras=()):
    """The installed distributions behind some requirements, by name."""
    found = {}
    for wanted in map(Requirement, requirements or ()):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            installed = distribution(wanted.name)
            found |= {installed.name: installed} | needed(installed.requires, wanted.extras)
    return found


def bare_environment(folder):
    """Its packages are links to ours, so that nothing is downloaded."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    tops = {file.parts[0] for each in needed(PROJECT["dependencies"]).values() for file in each.files}
    for top in tops - {"..", "__pycache__"}:
        (packages / top).symlink_to(Path(sysconfig.get_path("purelib"), top))
    return folder / "bin"


def from_checkout(_):
    return ROOT


def from_git(folder):
    """A repository of the working tree, as HEAD may lag behind it."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = [
        "git",
        "--git-dir",
        folder / "repository",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    run(*git, "init", "--quiet", "--bare")
    run(*git, "--work-tree", ROOT, "add", *SOURCES, cwd=ROOT)
    run(*git, "--work-tree", ROOT, "commit", "--no-gpg-sign", "--no-verify", "--message", "Test")
    return f"git+{(folder / 'repository').as_uri()}"


@pytest.mark.parametrize("source", [from_checkout, from_git])
def test_an_installed_copy_does_the_main_job(source, tmp_path, monkeypatch, cancer):
    pip, offline = [sys.executable, "-m", "pip"], ["--quiet", "--no-deps", "--no-index", "--no-cache-dir"]
    run(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", tmp_path, source(tmp_path))
    programs = bare_environment(tmp_path / "environment")
    run(*pip, "--python", programs / "python", "install", *offline, *tmp_path.glob("*.whl"))

    for name in ("app.py", "models.py", "migrations.py"):
        (tmp_path / name).write_text("raise SystemExit('a module of the user was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(support, "LINSERVE", programs / "linserve")

    with Service(tmp_path / "data") as service:
        api = service.client
        path = api.deploy(api.train(cancer, "diagnosis", "logistic", positive_class="malignant"), "cancer")
        row = {name: values[-1] for name, values in cancer.items()}
        assert api.predict(path, [row])["predictions"] == ["benign"]
        environment = os.environ | {"LINSERVE_URL": service.url, "LINSERVE_KEY": service.key}
        run(programs / "linserve", "threshold", "cancer", "0", env=environment)
        assert api.predict(path, [row])["predictions"] == ["malignant"]
        assert "<script" in api.get("/").text
        assert "/v1/models" in ok(api.get("/openapi.json"))["paths"]
        assert all(child.cmdline()[0].startswith(str(programs)) for child in service.children("worker"))


@pytest.mark.parametrize("name", ["service", "dev"])
def test_the_pins_meet_the_declared_dependencies(name):
    lines = (ROOT / "requirements" / f"{name}.txt").read_text().splitlines()
    pins = list(map(Requirement, lines))  # Which also refuses an option, such as an index's address.
    declared = [*PROJECT["dependencies"], *chain(*PROJECT["optional-dependencies"].values())]
    for wanted in map(Requirement, declared):
        versions = [
            next(iter(pin.specifier)).version for pin in pins if pin.name == canonicalize_name(wanted.name)
        ]
        assert versions and all(version in wanted.specifier for version in versions), (
            f"{wanted}: run make pin"
        )
