"""Set-up through the real qgis_process. pip runs offline, on stand-in wheels made here."""

import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from qgis_plugin.installer import Installer, ready_python
from qgis_plugin.process import Cancelled, Failure
from scripts.installations import profile_in


@pytest.fixture
def offline(tmp_path):
    """pip's settings for a folder that offers a CPU build of torch, and a newer default build."""
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    for version in ("2.9.0+cpu", "2.10.0"):
        with zipfile.ZipFile(wheels / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            info = f"torch-{version}.dist-info"
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    index = tmp_path / "index"
    index.mkdir()
    settings = {"PIP_INDEX_URL": index.as_uri(), "PIP_EXTRA_INDEX_URL": "", "PIP_FIND_LINKS": str(wheels)}
    return settings | {"PIP_CONFIG_FILE": os.devnull}


def require(profile, requirements):
    """Make this copy of the plugin need only these packages."""
    (profile.plugin / "radmap_core/physics/device.py").write_text("def pick_device(name): return 'cpu'")
    path = profile.plugin / "catalog.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"requirements": requirements}))


def test_a_new_user_is_told_what_to_click_and_set_up_then_works(new_profile, offline, flight, tmp_path):
    stock = new_profile.environment(python="", **offline)
    stock["PATH"] = os.pathsep.join([str(Path(new_profile.qgis.python).parent), os.defpath])
    early = new_profile.failure("radmap:idw", {"INPUT": flight, "OUTPUT": tmp_path / "map.tif"}, stock)
    assert "Set up RadMap, then Run" in early

    require(new_profile, ["torch>=2.9"])
    made = new_profile.run("radmap:setup", {}, stock)
    assert made["PYTHON"].startswith(str(profile_in(new_profile.settings) / "radmap"))
    assert made["versions"]["torch"] == "2.9.0+cpu"
    assert new_profile.run("radmap:checksetup", {}, stock)["PYTHON"] == made["PYTHON"]


@pytest.mark.parametrize("installation", ["system"])
def test_an_existing_interpreter_is_checked_and_remembered(new_profile, tmp_path):
    unset = new_profile.environment(python="")
    assert "cannot be started" in new_profile.failure("radmap:setup", {"PYTHON": tmp_path / "none"}, unset)
    require(new_profile, ["numpy>=2.0", "tqdm>=999"])
    assert "lacks tqdm>=999" in new_profile.failure("radmap:setup", {"PYTHON": sys.executable}, unset)
    require(new_profile, ["numpy>=2.0"])
    new_profile.run("radmap:setup", {"PYTHON": sys.prefix}, unset)
    assert new_profile.run("radmap:checksetup", {}, unset)["PYTHON"] == f"{sys.prefix}/bin/python"


class Pretend(Installer):
    def build(self, base, folder, packages, gpu):
        python = folder / "bin" / "python"
        python.parent.mkdir()
        python.touch()
        return python


@pytest.mark.parametrize("fault", [Failure, Cancelled])
def test_a_failed_install_leaves_the_working_environment_in_use(tmp_path, fault):
    def fail(python):
        assert ready_python(tmp_path, ["a"]) == working  # not yet switched
        raise fault

    installer = Pretend({})
    working = installer.replace_environment(tmp_path, [], ["a"], False, print)
    with pytest.raises(fault):
        installer.replace_environment(tmp_path, [], ["a"], False, fail)
    assert ready_python(tmp_path, ["a"]) == working
    assert len(list(tmp_path.glob("env-*"))) == 1


def test_an_environment_for_other_packages_is_not_used_and_is_replaced(tmp_path):
    assert ready_python(tmp_path, ["a"]) is None
    old = Pretend({}).replace_environment(tmp_path, [], ["a"], False, print)
    assert ready_python(tmp_path, ["a", "b"]) is None
    new = Pretend({}).replace_environment(tmp_path, [], ["a", "b"], False, print)
    assert ready_python(tmp_path, ["a", "b"]) == new
    assert not old.exists()


def test_an_unusable_python_is_passed_over(tmp_path):
    installer = Installer(os.environ)
    broken = [[str(tmp_path / "absent")], [sys.executable, "-c", "raise SystemExit(1)"]]
    assert installer.usable_python([*broken, [sys.executable]]) == [sys.executable]
    with pytest.raises(Failure, match=r"No Python 3\.11 or newer"):
        installer.usable_python(broken)


def test_a_driver_without_a_card_is_no_gpu(tmp_path):
    installer, command = Installer({"PATH": str(tmp_path)}), tmp_path / "nvidia-smi"
    assert not installer.has_nvidia_gpu()
    for answer, found in (("echo No devices were found; exit 6", False), ("echo GPU 0: Some card", True)):
        command.write_text(f"#!/bin/sh\n{answer}\n")
        command.chmod(0o755)
        assert installer.has_nvidia_gpu() == found
