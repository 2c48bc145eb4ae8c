"""The errors that a user can mend. Each message is one sentence: the place, the cause and the mend."""


class RadMapError(Exception):
    """Base of every error that RadMap raises on purpose."""


class InputError(RadMapError):
    """A file or object cannot be used as it is."""


class OptionError(RadMapError):
    """An option is missing, out of range or at odds with the input."""


class OutputError(RadMapError):
    """A result cannot be written."""
