"""The command line that starts Python under bubblewrap."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from agentdescent import ConfigError

PYTHON = Path(sys.executable).resolve()
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_SPARE_USERS = range(60_000, 65_000)
_DENIED = re.compile(r"uid map: Permission denied|RTM_NEW\w+: Operation not permitted")
_INSTALL = "Install bubblewrap 0.8 or later, on Linux with user namespaces"
_ALLOW = (
    "AppArmor does this on Ubuntu 24.04 and later: give bwrap a profile that allows `userns`, or "
    "run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, which allows every program"
)


def guest_user() -> int | None:
    """An id to take on, under root, whom the kernel exempts from the limit on processes."""
    return random.SystemRandom().choice(_SPARE_USERS) if os.getuid() == 0 else None


def command(scratch_bytes: int) -> list[str]:
    """Up to the interpreter. Of the host, it sees the system's programs and Python's library."""
    if os.getuid() == 0:
        identity = "--cap-drop ALL --cap-add CAP_SETUID --cap-add CAP_SETGID"
    else:
        identity = "--unshare-user --disable-userns"
    python_mounts, python = _python()
    return [
        shutil.which("bwrap") or "bwrap",
        *identity.split(),
        *(f"--unshare-{space}" for space in ("ipc", "pid", "net", "uts", "cgroup-try")),
        *("--die-with-parent", "--new-session", "--clearenv", "--hostname", "sandbox"),
        *(word for path in _SYSTEM for word in ("--ro-bind-try", path, path)),
        *python_mounts,
        *("--dev", "/dev", "--remount-ro", "/dev"),
        *("--perms", "1777", "--size", str(scratch_bytes), "--tmpfs", "/tmp", "--chdir", "/tmp"),
        *("--setenv", "HOME", "/tmp", "--setenv", "PATH", "/usr/bin:/bin"),
        *("--setenv", "PYTHONHASHSEED", "0", "--remount-ro", "/"),
        python,
    ]


def _python() -> tuple[list[str], str]:
    """A Python in the user's home is mounted elsewhere, and without its neighbours."""
    if PYTHON.is_relative_to("/usr"):
        return [], str(PYTHON)
    inside = "/python/bin/python"
    return [
        *("--perms", "755", "--dir", "/python", "--perms", "755", "--dir", "/python/bin"),
        *("--ro-bind", str(PYTHON), inside),
        *("--ro-bind", str(Path(sys.base_prefix, sys.platlibdir)), f"/python/{sys.platlibdir}"),
        *("--setenv", "LD_LIBRARY_PATH", f"/python/{sys.platlibdir}"),
    ], inside


def require() -> None:
    """Raise `ConfigError` if this machine cannot isolate a program."""
    if cause := _obstacle(shutil.which("bwrap")):
        cure = _ALLOW if _DENIED.search(cause) else _INSTALL
        raise ConfigError(
            f"model-written code cannot be isolated here: {cause}. {cure}; or, to run that code "
            "with all your own access, set the sandbox's unsafe_no_isolation to true"
        )


@cache
def _obstacle(bwrap: str | None) -> str | None:
    if bwrap is None:
        return "bwrap is not on PATH"
    trial = subprocess.run([*command(1 << 20), "-S", "-c", ""], capture_output=True, text=True)
    return f"bwrap said {trial.stderr.strip()!r}" if trial.returncode else None
