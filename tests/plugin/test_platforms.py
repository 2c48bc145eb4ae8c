"""What differs on Windows and macOS, where the rest of the tests do not run."""

import os
import select
import sys

import pytest

from qgis_plugin import interpreter, process
from qgis_plugin.installer import torch_build


def program(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


@pytest.mark.parametrize(
    ("platform", "executable", "prefix", "python"),
    [
        (
            "win32",
            "QGIS 3.44/bin/qgis-bin.exe",
            "QGIS 3.44/apps/Python312",
            "QGIS 3.44/apps/Python312/python.exe",
        ),
        ("darwin", "QGIS.app/Contents/MacOS/QGIS", "elsewhere", "QGIS.app/Contents/MacOS/bin/python3"),
        ("darwin", "QGIS.app/Contents/MacOS/QGIS", "elsewhere", "QGIS.app/Contents/MacOS/python"),
        ("linux", "usr/bin/qgis", "usr", "usr/bin/python3"),
    ],
)
def test_the_python_of_qgis_is_found_when_the_executable_is_qgis(
    tmp_path, platform, executable, prefix, python
):
    place = (str(program(tmp_path / executable)), str(tmp_path / prefix), platform)
    assert interpreter.qgis_python(*place) is None
    assert program(tmp_path / python) == interpreter.qgis_python(*place)


def test_windows_tries_the_launcher_after_the_python_of_qgis(tmp_path, monkeypatch):
    launcher = program(tmp_path / "Program Files" / "py.exe")
    monkeypatch.setenv("PATH", str(launcher.parent))
    commands = list(interpreter.base_pythons(tmp_path / "python.exe", "win32"))
    assert commands[:2] == [[str(tmp_path / "python.exe")], [str(launcher), "-3.13"]]
    assert interpreter.environment_python(tmp_path, "win32") == tmp_path / "Scripts" / "python.exe"


def test_windows_loses_what_osgeo4w_set():
    given = {
        "OSGEO4W_ROOT": r"C:\PROGRA~1\QGIS34~1",
        "Path": r"c:\progra~1\qgis34~1\bin;C:\Program Files\QGIS 3.44\apps\qgis\bin;C:\WINDOWS\system32",
        "PythonHome": "x",
        "PROJ_LIB": "x",
        "GDAL_DATA": "x",
        "HTTPS_PROXY": "kept",
    }
    clean = interpreter.without_qgis(given, "C:/Program Files/QGIS 3.44/apps/qgis", "win32")
    assert clean == {
        "OSGEO4W_ROOT": given["OSGEO4W_ROOT"],
        "Path": r"C:\WINDOWS\system32",
        "HTTPS_PROXY": "kept",
    }


def test_macos_loses_the_whole_bundle_and_linux_keeps_usr():
    bundle = "/Applications/QGIS LTR.app/Contents"
    given = {"PATH": f"{bundle}/MacOS/bin:/usr/bin", "DYLD_LIBRARY_PATH": f"{bundle}/Frameworks"}
    clean = interpreter.without_qgis(given, f"{bundle}/MacOS", "darwin")
    assert clean == {"PATH": "/usr/bin", "DYLD_LIBRARY_PATH": ""}
    assert interpreter.without_qgis({"PATH": "/usr/bin:/bin"}, "/usr", "linux") == {"PATH": "/usr/bin:/bin"}


def test_no_console_window_opens_on_windows():
    assert [process.creation_flags(name) for name in ("win32", "darwin", "linux")] == [0x08000000, 0, 0]


def test_torch_is_asked_for_by_name_only_where_the_default_build_is_wrong():
    builds = {
        name: [torch_build(gpu, name) for gpu in (False, True)] for name in ("linux", "win32", "darwin")
    }
    assert builds == {"linux": ["cpu", None], "win32": [None, "cu128"], "darwin": [None, None]}


def test_versions_are_compared_as_numbers():
    versions = {"torch": "2.13.0+cpu", "numpy": "1.26.4", "scikit-learn": "1.5"}
    wanted = ["torch>=2.9", "numpy>=2.0", "scikit-learn>=1.5", "absent"]
    assert interpreter.unmet(wanted, versions) == ["numpy>=2.0", "absent"]


def test_spaces_and_any_script_pass_through_a_command():
    lines, word = [], 'C:\\測定 åäö\\"a b" & $HOME'
    command = [sys.executable, "-c", "import sys; print(sys.argv[1]); sys.exit(3)", word]
    assert process.run(command, {"PYTHONUTF8": "1"}, lines.append, lambda: False) == 3
    assert lines == [word]


def test_cancel_ends_a_silent_program_and_those_that_it_started(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    lines = []
    command = ["sh", "-c", 'exec 3>"$0"; sleep 600 & echo started; wait', str(pipe)]
    with pytest.raises(process.Cancelled):
        process.run(command, os.environ, lines.append, lambda: bool(lines))
    assert select.select([reader], [], [], 60)[0], "Something still holds the pipe open."
    os.close(reader)
