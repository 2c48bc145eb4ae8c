"""From whatever the user gives, one file or several, to one Survey with every row."""

from collections.abc import Mapping
from typing import Any

from radmap_core.errors import OptionError
from radmap_core.survey import prepared
from radmap_core.survey.columns import Columns
from radmap_core.survey.formats import read_log
from radmap_core.survey.interpret import flag_positions, measure, place, timed
from radmap_core.survey.log import Log
from radmap_core.survey.merge import join_track, merge
from radmap_core.survey.positions import has_positions
from radmap_core.survey.survey import Survey


def _logs(source: Any, options: Mapping[str, Any]) -> list[Log]:
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise OptionError("The list of survey files is empty: give at least one.")
    return [read_log(one, options) for one in sources]


def _track(logs: list[Log], options: Mapping[str, Any]) -> Survey:
    own = {key: options.get(key) for key in ("crs", "date_order", "height")} | {"lenient": True}
    track = merge([_survey(Columns(log, own), own, None, with_values=False) for log in logs])
    flag_positions(track)
    return track


def _survey(columns: Columns, options: Mapping[str, Any], track: Survey | None, with_values: bool) -> Survey:
    if prepared.MARK in columns.log.frame:
        return prepared.restore(columns.log, options, with_values)
    summed = columns.channels or columns.log.spectra or options.get("windows")
    if with_values and len(columns.log.frame) and not summed and columns.value() is None:
        raise columns.no_value()  # before any question about the CRS, whose answer would not help
    survey = timed(columns.log, columns, {**options, "lenient": True} if track else options)
    if track is None:
        place(survey, columns, options)
    else:
        join_track(survey, track)
    if with_values:
        flag_positions(survey)
        measure(survey, columns, options)
    return survey


def read_survey(source: Any, options: Mapping[str, Any], with_values: bool = True) -> Survey:
    """Every row, in the order of the input, flagged where it has no position or no value."""
    # Rows read without their values are written out again, so they keep their own spelling.
    files = [Columns(log, options) for log in _logs(source, {**options, "verbatim": not with_values})]
    tracks = [] if options.get("track") is None else _logs(options["track"], options)
    if len(files) > 1 and not tracks and not all(map(has_positions, files)):
        tracks = [file.log for file in files if has_positions(file) and not file.candidates()]
        files = [file for file in files if not any(file.log is log for log in tracks)]
    track = _track(tracks, options) if tracks else None
    placed = [options.get("track") is None and has_positions(file) for file in files]
    pairs = zip(files, placed, strict=True)
    return merge([_survey(file, options, None if own else track, with_values) for file, own in pairs])
