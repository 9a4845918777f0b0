"""The ways in which a request ends without a result."""

from typing import Literal

ErrorKind = Literal["not_a_tensor", "invalid_dtype", "invalid_shape", "invalid_attribute"]


class Unsupported(Exception):
    """The library does not offer this call. The message says why."""


class Rejected(Exception):
    """A rejection that names its cause, which must then match the case's.

    `restart` says that it has left the process unfit for another call.
    """

    def __init__(
        self,
        message: str,
        *,
        kind: ErrorKind | None = None,
        argument: str | None = None,
        restart: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.argument = argument
        self.restart = restart


class AdapterError(Exception):
    """The adapter itself went wrong, which never counts as a clean rejection."""
