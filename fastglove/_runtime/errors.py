"""Every error that a user's input or machine can cause."""

import sys
import warnings
from importlib import import_module
from types import ModuleType


class FastGloveError(Exception):
    """The base of every error that a user's input or machine can cause."""


class SettingError(FastGloveError, ValueError):
    """A setting is out of range, unknown, or at odds with another."""


class InputError(FastGloveError, ValueError):
    """A corpus, matrix or file cannot be read, or holds nothing to work on."""


class StoredFileError(InputError):
    """A saved model, count or checkpoint is cut, corrupt, too new, or of another kind."""


class OutputError(FastGloveError):
    """An output cannot be written, or would replace something that it must not."""


class ResourceError(FastGloveError):
    """The job does not fit the memory budget or the disk."""


class DivergenceError(FastGloveError):
    """The loss stopped being finite, or climbed far above its best."""


class MissingExtraError(FastGloveError, ImportError):
    """An optional dependency is not installed."""


class UnknownWordError(FastGloveError, KeyError):
    """A word has no vector."""

    def __init__(self, word: str) -> None:
        super().__init__(word)
        self.word = word

    def __str__(self) -> str:
        return f"{self.word!r} is not in the vocabulary"


class UnknownGroupError(SettingError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes


class FastGloveWarning(UserWarning):
    """Part of an input was left out."""


def warn(message: str) -> None:
    """As from the user's own line, however deep in the package this is called."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastglove."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FastGloveWarning, stacklevel=level)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingExtraError(
            f"this needs {package}, from fastglove's '{extra}' extra: pip install {package}"
        ) from error
