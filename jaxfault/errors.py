"""The error for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file or setting, the cause and the remedy."""
