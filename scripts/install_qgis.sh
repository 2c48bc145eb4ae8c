#!/usr/bin/env bash
# Installs a QGIS for the plugin's tests: "system" from apt, or "conda" from conda-forge into .qgis.
# Where that cannot be done it says so, and the tests for that QGIS skip, or fail when CI is set.
set -euo pipefail
cd "$(dirname "$0")/.."

system() {
    if command -v qgis_process && command -v Xvfb && /usr/bin/python3 -c 'import qgis, ensurepip'; then
        return
    fi >/dev/null 2>&1
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here: install QGIS and Xvfb yourself, and put qgis_process on PATH."
        return
    fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    echo "Installing QGIS and Xvfb with apt."
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends \
        qgis python3-qgis qgis-providers python3-venv xvfb fonts-dejavu-core >/dev/null
}

conda() {
    [ ! -x .qgis/bin/qgis_process ] || return 0
    local tool
    if ! tool=$(type -P micromamba mamba conda | head -n 1) && [ -z "$tool" ]; then
        echo "No micromamba, mamba or conda here, so conda-forge's QGIS is not installed."
        return
    fi
    echo "Installing QGIS 3.44 from conda-forge into .qgis."
    # Without OpenBLAS, qgis_process can fail to start.
    "$tool" create -y -q -p "$PWD/.qgis" --override-channels -c conda-forge qgis=3.44 libopenblas ||
        { rm -rf .qgis; return 1; }
}

"$1"
