#!/bin/sh
# Krige each log into a styled map beside it, with its key figures as JSON: qgis_batch.sh LOG...
# On Debian 12, set QGIS_PROCESS=qgis_process.bin.
set -eu
for log in "$@"; do
    "${QGIS_PROCESS:-qgis_process}" --json run radmap:kriging -- \
        INPUT="$log" CELL_SIZE=10 OUTPUT="${log%.*}.tif" >"${log%.*}.json"
done
