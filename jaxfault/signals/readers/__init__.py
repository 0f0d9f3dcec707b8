"""Finding the signal and its sample rate in the files that instruments save."""

from jaxfault.signals.readers.channels import Channel, SignalFile
from jaxfault.signals.readers.files import SUFFIXES, find_recordings, read_file, read_signal

__all__ = ["SUFFIXES", "Channel", "SignalFile", "find_recordings", "read_file", "read_signal"]
