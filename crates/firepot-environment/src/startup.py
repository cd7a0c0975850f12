"""Fits this environment to wherever it was unpacked. Python imports it as it starts."""

import os
import site
import sys
import time

PREFIX = sys.prefix
# The machine's own come first, since they include its owner's authorities.
CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    f"{PREFIX}/ssl/cacert.pem",
)
# The JVM was chosen for Spark, and the rest are the shell's own.
NOT_FROM_SCRIPTS = ("JAVA_HOME", "PWD", "OLDPWD", "SHLVL", "_")


def use_own_time_zones() -> None:
    os.environ.setdefault("TZDIR", f"{PREFIX}/share/zoneinfo")
    if "TZ" in os.environ:
        # The C library has looked already, and looks again only if the name changes.
        for name in ("UTC", os.environ["TZ"]):
            os.environ["TZ"] = name
            time.tzset()


def run_activation_scripts(scripts: "list[str]") -> None:
    import subprocess

    program = 'for script; do . "$script" >&2; done; env -0'
    output = subprocess.run(["bash", "-c", program, "bash", *scripts], capture_output=True).stdout
    for pair in os.fsdecode(output).split("\0"):
        name, _, value = pair.partition("=")
        if name and name not in NOT_FROM_SCRIPTS:
            os.environ[name] = value


def activate(variables: "dict[str, str]", scripts: "list[str]") -> None:
    sys.path[:] = [path for path in sys.path if path != site.USER_SITE]
    if os.environ.get("CONDA_PREFIX") == PREFIX:
        return
    os.environ["CONDA_PREFIX"] = PREFIX
    os.environ["PATH"] = f"{PREFIX}/bin:{os.environ.get('PATH', os.defpath)}"
    for path in filter(os.path.isfile, CERTIFICATES):
        os.environ.setdefault("SSL_CERT_FILE", path)
    if not os.path.isdir("/usr/share/zoneinfo"):
        use_own_time_zones()
    terminals = f"{PREFIX}/share/terminfo:/etc/terminfo:/lib/terminfo:/usr/share/terminfo"
    os.environ.setdefault("TERMINFO_DIRS", terminals)
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    if scripts:
        run_activation_scripts([f"{PREFIX}/{script}" for script in scripts])
