"""What differs between Linux, macOS and Windows. No other module asks which one it is on."""

import mmap
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

lazy import psutil
lazy from numpy import uint8
lazy from numpy.typing import NDArray

MOST_AT_ONCE = 1 << 30  # macOS and Windows count the bytes of one call in 32 bits
LONGEST_WAIT = 0.1 if sys.platform == "win32" else None  # there, Ctrl-C does not end a wait
_MADV_HUGEPAGE = 14  # Linux's number for it; a Python built on old headers lacks the name


def lives_in_memory(folder: Path) -> bool:
    if sys.platform != "linux":  # Windows would wake every drive to list them
        return False
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kind = next((mounts[level] for level in (folder, *folder.parents) if level in mounts), None)
    return kind in ("tmpfs", "ramfs")


def flush_file(descriptor: int) -> None:
    """Put it on the disk, with all that `os.fsync` has sent there before."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync stops at the drive's cache
        with suppress(OSError):  # not every file system can do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def read_ahead(descriptor: int, offset: int, size: int) -> None:
    """A hint that these bytes are about to be read."""
    if sys.platform == "linux" and size:
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_WILLNEED)


if sys.platform != "win32":
    import fcntl

    def anonymous_pages(size: int, huge: bool) -> mmap.mmap:
        """Zeros that take no memory until they are written, and that a fork does not share."""
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        if huge and sys.platform == "linux":
            with suppress(OSError):  # they may be switched off
                pages.madvise(_MADV_HUGEPAGE)
        return pages

    def opener(path: str, flags: int) -> int:
        """For `open`: a file that can be renamed or removed while it is open."""
        return os.open(path, flags, 0o666)

    def read_at(descriptor: int, out: NDArray[uint8], offset: int) -> int:
        """Fill the start of `out`, from any thread. The file's position may or may not move."""
        return os.preadv(descriptor, [out[:MOST_AT_ONCE].data], offset)

    def write_at(descriptor: int, data: NDArray[uint8], offset: int) -> int:
        """Write the start of `data`, in the manner of `read_at`."""
        return os.pwrite(descriptor, data[:MOST_AT_ONCE].data, offset)

    def take_lock(descriptor: int, wait: bool) -> None:
        """Lock a file until it is closed, or raise BlockingIOError. Anyone can still read it."""
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

    def remove_lock_file(file: IO[Any]) -> None:
        """Remove it, in such a way that those who wait for it can tell."""
        os.unlink(file.name)

    def flush_folder(path: Path) -> None:
        """Put the folder's list of names on the disk."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush_file(descriptor)
        finally:
            os.close(descriptor)

    def copy_permissions(source: Path, target: Path) -> None:
        shutil.copymode(source, target)

    def patiently[Result](call: Callable[[], Result]) -> Result:
        """Make a call that another process's brief use of a file can stand in the way of."""
        return call()

else:
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    _READ, _WRITE, _SHARE_ALL, _NORMAL = 0x80000000, 0x40000000, 7, 0x80
    _CREATE_NEW, _OPEN_EXISTING = 1, 3
    _AT_ONCE, _EXCLUSIVE = 1, 2
    _IS_LOCKED, _END_OF_FILE = 33, 38
    _LOCKED_BYTE = 1 << 62  # a lock keeps out readers too, so it is put past any data

    class _Position(ctypes.Structure):  # OVERLAPPED
        _fields_ = (("state", LPVOID * 2), ("offset", ctypes.c_uint64), ("event", HANDLE))

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t
    _kernel.ReadFile.argtypes = _kernel.WriteFile.argtypes = (HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
    _kernel.LockFileEx.argtypes = (HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID)

    def anonymous_pages(size: int, huge: bool) -> mmap.mmap:
        return mmap.mmap(-1, size)

    def opener(path: str, flags: int) -> int:
        access = _READ | (_WRITE if flags & (os.O_WRONLY | os.O_RDWR) else 0)
        how = _CREATE_NEW if flags & os.O_EXCL else _OPEN_EXISTING  # the modes "x" and "r"
        handle = _kernel.CreateFileW(os.fspath(path), access, _SHARE_ALL, None, how, _NORMAL, None)
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def _transfer(call: Any, descriptor: int, data: NDArray[uint8], offset: int) -> int:
        done, size, at = DWORD(), min(len(data), MOST_AT_ONCE), _Position(offset=offset)
        handle = msvcrt.get_osfhandle(descriptor)
        is_done = call(handle, data.ctypes.data, size, ctypes.byref(done), ctypes.byref(at))
        if not is_done and (code := ctypes.get_last_error()) != _END_OF_FILE:
            raise ctypes.WinError(code)
        return done.value

    def read_at(descriptor: int, out: NDArray[uint8], offset: int) -> int:
        return _transfer(_kernel.ReadFile, descriptor, out, offset)

    def write_at(descriptor: int, data: NDArray[uint8], offset: int) -> int:
        return _transfer(_kernel.WriteFile, descriptor, data, offset)

    def take_lock(descriptor: int, wait: bool) -> None:
        handle, at = msvcrt.get_osfhandle(descriptor), _Position(offset=_LOCKED_BYTE)
        while not _kernel.LockFileEx(handle, _EXCLUSIVE | _AT_ONCE, 0, 1, 0, ctypes.byref(at)):
            if (code := ctypes.get_last_error()) != _IS_LOCKED:
                raise ctypes.WinError(code)
            if not wait:
                raise BlockingIOError
            time.sleep(0.01)  # the system's own wait would not hear Ctrl-C

    def remove_lock_file(file: IO[Any]) -> None:
        file.close()
        os.unlink(file.name)  # refused if another has it open, who will remove it in turn

    def flush_folder(path: Path) -> None:
        """A folder cannot be opened for this; NTFS keeps its names in a journal."""

    def copy_permissions(source: Path, target: Path) -> None:
        """A new file has its folder's."""

    def patiently[Result](call: Callable[[], Result]) -> Result:
        for attempt in range(11):  # two seconds in all; virus scanners open every new file
            with suppress(PermissionError):
                return call()
            time.sleep(0.001 * 2**attempt)
        return call()
