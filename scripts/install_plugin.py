"""Install the zip in the user's QGIS, to compute with this Python: python -m scripts.install_plugin ZIP"""

import subprocess
import sys
from pathlib import Path

from scripts.installations import profile_in, system_qgis, users_settings

if __name__ == "__main__":
    qgis = system_qgis()
    if qgis is None:
        sys.exit(f"qgis_process is not on PATH: in QGIS, choose {sys.argv[1]} in Plugins > Install from ZIP.")
    folder = qgis.install(Path(sys.argv[1]), profile_in(users_settings()), qgis.environment())
    command = [qgis.process, "run", "radmap:setup", "--", f"PYTHON={sys.executable}"]
    status = subprocess.run(command, env=qgis.environment()).returncode
    if status == 0:
        print(f"Installed in {folder}. Try: {Path(qgis.process).name} help radmap:reconstruct")
    sys.exit(status)
