"""The zip keeps to the rules of QGIS's plugin repository."""

import ast
import configparser
import sys
import zipfile

import pytest

from radmap_core import __version__


@pytest.fixture(scope="module")
def files(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_it_is_one_small_folder_with_no_executable(plugin_zip, files):
    assert plugin_zip.stat().st_size < 25e6
    assert {name.partition("/")[0] for name in files} == {"radmap"}
    assert {"radmap/__init__.py", "radmap/LICENSE", "radmap/radmap_core/worker.py"} <= files.keys()
    assert not [
        name for name in files if name.endswith((".pyc", ".so", ".dll", ".exe", ".sh", ".pkl", ".pt"))
    ]


def test_the_metadata_is_complete_but_for_the_publishers_addresses(files):
    parser = configparser.ConfigParser()
    parser.read_string(files["radmap/metadata.txt"].decode())
    general = parser["general"]
    assert {key for key, value in general.items() if not value} <= {
        "email",
        "homepage",
        "repository",
        "tracker",
    }
    assert {"name", "description", "about", "author", "qgisminimumversion", "tags"} <= general.keys()
    assert general["version"] == __version__
    assert general.getboolean("hasProcessingProvider")
    assert f"radmap/{general['icon']}" in files


def test_no_code_is_of_a_blocked_kind(files):
    for name in (name for name in files if name.endswith(".py")):
        tree = ast.parse(files[name])
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        assert not {"pickle", "marshal"} & set(imported(tree)), name
        assert not {"eval", "exec"} & {getattr(call.func, "id", "") for call in calls}, name
        assert "shell" not in {keyword.arg for call in calls for keyword in call.keywords}, name


def test_the_plugin_needs_only_qgis_and_python_3_9(files):
    for name in (name for name in files if name.endswith(".py") and name.count("/") == 1):
        tree = ast.parse(files[name], feature_version=(3, 9))
        assert set(imported(tree)) <= {*sys.stdlib_module_names, "qgis", "processing"}, name
