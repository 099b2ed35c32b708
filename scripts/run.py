"""Sets a clone up in .venv, then opens JupyterLab on the quick start or runs every check.

It needs only Python, so it uses nothing but the standard library.
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
FIREFOX_NAMES = ("firefox-esr", "firefox")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def run(program: str, *arguments: str, **variables: str) -> None:
    """Run a program from .venv or from PATH, and exit if it fails."""
    print("$", program, *arguments, flush=True)
    path = os.pathsep.join([str(PROGRAMS), *os.get_exec_path()])
    found = shutil.which(program, path=path) or sys.exit(f"{program} is not on PATH.")
    environment = {**os.environ, **variables, "PATH": path}
    if status := subprocess.call([found, *arguments], cwd=ROOT, env=environment):
        sys.exit(status)


def install(extra: str) -> None:
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(PROGRAMS.parent, with_pip=True, symlinks=os.name != "nt")
    pip = "python", "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"
    run(*pip, "torch")  # On its own, since it is by far the largest download.
    run(*pip, "--editable", f".[{extra}]")


def install_browsers() -> None:
    """Firefox comes only from Debian. Its one test is skipped where it is missing."""
    has_chromium = os.environ.get("SYFLOW_CHROMIUM") or any(map(shutil.which, CHROMIUM_NAMES))
    packages = [] if has_chromium else ["chromium", "fonts-inter"]
    packages += [] if any(map(shutil.which, FIREFOX_NAMES)) else ["firefox-esr"]
    # Ubuntu's browser packages are only pointers to snaps.
    is_debian = Path("/etc/debian_version").exists() and not Path("/etc/lsb-release").exists()
    if packages and IS_ROOT and is_debian:
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qq", "--no-install-recommends", *packages)
    elif not has_chromium:
        run("playwright", "install", "chromium")


def lab(options: list[str]) -> None:
    install("lab")
    as_root = ["--allow-root"] if IS_ROOT else []
    run("jupyter-lab", "notebooks/quick_start.ipynb", "--notebook-dir=.", *as_root, *options)


def check_front_end() -> None:
    install_browsers()
    run("npm", "ci", "--no-audit", "--no-fund")
    run("npm", "run", "check")


def check_python() -> None:
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")


def test(options: list[str]) -> None:
    if not shutil.which("npm"):
        sys.exit("The front end's checks need Node.js 20 or later, and npm is not on PATH.")
    install("dev")
    with ThreadPoolExecutor() as pool:
        for check in [pool.submit(check_front_end), pool.submit(check_python)]:
            check.result()
    if options:
        run("pytest", *options)
    else:
        run("pytest", "--ignore=tests/browser", "-n2", "--dist=loadfile", OMP_NUM_THREADS="1")
        run("pytest", "tests/browser")  # Alone, as the browser and the kernel each need a core.


def main() -> None:
    commands = {"lab": lab, "test": test}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for JupyterLab or pytest")
    arguments = parser.parse_args()
    try:
        commands[arguments.command](arguments.options)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
