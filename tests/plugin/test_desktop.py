import sys


def test_in_the_desktop(qgis, plugin_zip, flight, tmp_path):
    """Runs each check under in_desktop/ in one real window."""
    given = {
        "RADMAP_ZIP": str(plugin_zip),
        "RADMAP_FLIGHT": str(flight),
        "RADMAP_TEST_PYTHON": sys.executable,
    }
    done = qgis.run_in_desktop(
        "tests.plugin.in_desktop.main", tmp_path / "settings", RADMAP_PYTHON="", **given
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "every check ran").exists()
