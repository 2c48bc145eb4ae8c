import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scripts.build_plugin import build
from scripts.installations import INSTALLATIONS, Qgis, profile_in
from scripts.tool_cases import make_inputs


@dataclass
class Profile:
    """A QGIS with the plugin's zip in a profile of its own."""

    qgis: Qgis
    settings: Path
    plugin: Path

    def command(self, algorithm, values):
        words = [f"{key}={value}" for key, value in values.items()]
        return [self.qgis.process, "--json", "run", algorithm, "--", *words]

    def environment(self, python=sys.executable, **more):
        return self.qgis.environment(self.settings, RADMAP_PYTHON=str(python), **more)

    def attempt(self, algorithm, values, environment=None, cwd=None):
        return subprocess.run(
            self.command(algorithm, values),
            env=environment or self.environment(),
            cwd=cwd,
            capture_output=True,
            text=True,
        )

    def run(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["results"]

    def failure(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode > 0, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    return build(tmp_path_factory.mktemp("zip") / "radmap.zip")


def _missing(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No {name} QGIS: 'make test' installs it.")


@pytest.fixture(params=INSTALLATIONS)
def installation(request):
    return request.param


@pytest.fixture
def qgis(installation):
    return INSTALLATIONS[installation]() or _missing(installation)


def _profile(qgis, plugin_zip, settings):
    return Profile(qgis, settings, qgis.install(plugin_zip, profile_in(settings), qgis.environment(settings)))


@pytest.fixture(scope="session")
def profiles(plugin_zip, tmp_path_factory):
    found = {name: qgis for name, find in INSTALLATIONS.items() if (qgis := find())}
    absent = INSTALLATIONS.keys() - found.keys()
    if absent and (os.environ.get("CI") or not found):
        _missing(" or ".join(absent))
    folder = tmp_path_factory.mktemp("settings") / "測定 åäö"
    return {name: _profile(qgis, plugin_zip, folder / name) for name, qgis in found.items()}


@pytest.fixture
def profile(profiles, installation):
    return profiles.get(installation) or _missing(installation)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return make_inputs(tmp_path_factory.mktemp("site"))


@pytest.fixture
def new_profile(qgis, plugin_zip, tmp_path):
    return _profile(qgis, plugin_zip, tmp_path / "new settings")


@pytest.fixture
def flight(tmp_path):
    """Six lines at 30 m over a hill of counts in the north-east, in degrees."""
    east, north = (grid.ravel() for grid in np.meshgrid(np.arange(0, 200, 10.0), np.arange(0, 180, 30.0)))
    rate = 500 + 4000 / (1 + ((east - 150) ** 2 + (north - 120) ** 2) / 45**2)
    table = {
        "longitude": 141 + east / 88_500,
        "latitude": 37.4 + north / 111_000,
        "height": 30,
        "line": north // 30,
        "cps": np.random.default_rng(0).poisson(rate),
    }
    pd.DataFrame(table).to_csv(tmp_path / "flight.csv", index=False)
    return tmp_path / "flight.csv"
