"""Drives a real JupyterLab in Chromium, for the browser tests, the benchmark and the screenshots.

Chromium is found on PATH, or at the path in the environment variable SYFLOW_CHROMIUM.
"""

import ast
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from scripts.run import CHROMIUM_NAMES

PATIENCE_SECONDS = 90
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}
SERVER_OPTIONS = (
    "--no-browser",
    "--allow-root",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)

RUN_CELL = """([code]) => {
    const panel = jupyterapp.shell.currentWidget;
    const cells = panel.content.model.sharedModel;
    cells.addCell({cell_type: "code", source: code, metadata: {trusted: true}});
    panel.content.activeCellIndex = cells.cells.length - 1;
    jupyterapp.commands.execute("notebook:run-cell");
    return cells.cells.length - 1;
}"""
_RERUN = """async (position) => {
    const {content} = jupyterapp.shell.currentWidget;
    content.activeCellIndex = position < 0 ? content.widgets.length + position : position;
    await jupyterapp.commands.execute("notebook:run-cell");
}"""

_CLEAR = """() => {
    const cells = jupyterapp.shell.currentWidget.content.model.sharedModel;
    cells.deleteCellRange(0, cells.cells.length);
}"""
_EVALUATE = """async ([code, expression]) => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const request = {code, silent: true, user_expressions: {value: expression}};
    const {content} = await kernel.requestExecute(request).done;
    return content.status === "ok" ? content.user_expressions.value : content;
}"""
# Playwright would look only twice a second. This also ends if the explorer is replaced.
_UNTIL_AT_REST = """async (root, seconds) => {
    const end = performance.now() + 1000 * seconds;
    while (root.isConnected && root.dataset.atRest !== "true" && performance.now() < end) {
        await new Promise((resolve) => setTimeout(resolve, 15));
    }
    return root.isConnected && root.dataset.atRest === "true";
}"""
KERNEL_IS_READY = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""


@dataclass(frozen=True)
class Notebook:
    """An open notebook with a running kernel.

    Attributes:
        requests: The address of every request and socket that its page has opened.
    """

    page: Page
    path: Path
    requests: list[str]

    def run(self, code: str) -> Locator:
        """Start a new cell, and return its output without waiting for it."""
        position = self.page.evaluate(RUN_CELL, [code])
        return self.page.locator(".jp-Notebook .jp-Cell").nth(position).locator(".jp-OutputArea")

    def rerun(self, position: int = -1) -> None:
        """Run a cell that is there, by default the last, to its end."""
        self.page.evaluate(_RERUN, position)

    def show(self, code: str) -> Locator:
        """Run a cell that ends in an explorer, and return that explorer once it is on the page."""
        explorer = self.run(code).locator(".syflow-explorer")
        expect(explorer).to_be_visible()
        return explorer

    def evaluate(self, expression: str, after: str = "") -> Any:
        """The value of an expression in the kernel, which must be fit for JSON."""
        reply = self.page.evaluate(_EVALUATE, [after, f"__import__('json').dumps({expression})"])
        if reply["status"] != "ok":
            raise RuntimeError(f"The kernel raised {reply.get('ename')}: {reply.get('evalue')}")
        return json.loads(ast.literal_eval(reply["data"]["text/plain"]))

    def execute(self, code: str) -> None:
        """Run code in the kernel to its end, with no cell."""
        self.evaluate("None", after=code)

    def clear(self) -> None:
        """Delete every cell."""
        self.page.evaluate(_CLEAR)
        expect(self.page.locator(".syflow-explorer")).to_have_count(0)

    def save(self) -> None:
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")

    def reload(self) -> None:
        """Save the notebook and load its page again, on the same kernel."""
        self.save()
        self.page.reload()
        self.wait_for_kernel()

    def wait_for_kernel(self) -> None:
        self.page.wait_for_function(KERNEL_IS_READY)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def set_dark(self, dark: bool) -> None:
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-light", str(not dark).lower()
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


class Lab:
    """A JupyterLab server on loopback, and a browser to visit it."""

    def __init__(self, url: str, token: str, folder: Path, browser: Browser) -> None:
        self.url = url
        self._token, self._folder, self._browser = token, folder, browser
        self._numbers = count(1)

    def new_file(self, cells: Sequence[object] = ()) -> tuple[Path, str]:
        """A notebook, and the address that opens it alone on its page."""
        name = f"notebook-{next(self._numbers)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3"}
        blank = {
            "cells": list(cells),
            "metadata": {"kernelspec": kernel},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        (self._folder / name).write_text(json.dumps(blank))
        return self._folder / name, f"{self.url}doc/tree/{name}?reset&token={self._token}"

    @contextmanager
    def notebook(
        self, width: int = 1280, height: int = 1000, scale: float = 1, cells: Sequence[object] = ()
    ) -> Iterator[Notebook]:
        """A new notebook, with a kernel of its own."""
        path, address = self.new_file(cells)
        with self._browser.new_context(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        ) as context:
            context.grant_permissions(["clipboard-read", "clipboard-write"])
            context.set_default_timeout(1000 * PATIENCE_SECONDS)
            notebook = Notebook(context.new_page(), path, [])
            page = notebook.page
            page.on("request", lambda request: notebook.requests.append(request.url))
            page.on("websocket", lambda socket: notebook.requests.append(socket.url))
            page.goto(address)
            notebook.wait_for_kernel()
            page.evaluate("jupyterapp.shell.collapseLeft()")
            try:
                yield notebook
            finally:
                page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


def drag(handle: Locator, pixels: float) -> None:
    """Press a handle and move it sideways. The mouse is left down."""
    handle.hover()
    box, mouse = handle.bounding_box(), handle.page.mouse
    assert box is not None
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"] + box["height"] / 2, steps=4)


def wait_until_at_rest(explorer: Locator) -> None:
    """Wait until no command is pending, no search runs and no replay plays."""
    if not explorer.evaluate(_UNTIL_AT_REST, PATIENCE_SECONDS):
        expect(explorer).to_have_attribute("data-at-rest", "true")


@contextmanager
def open_lab(server_code: str = "") -> Iterator[Lab]:
    """Start JupyterLab in a temporary folder, untouched by the user's own Jupyter settings.

    `server_code` is the server's configuration file.
    """
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    token = secrets.token_hex(16)
    with (
        tempfile.TemporaryDirectory() as temporary,
        _server(Path(temporary), token, server_code) as url,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=_chromium()) as browser,
    ):
        yield Lab(url, token, Path(temporary) / "notebooks", browser)


def _chromium() -> str | None:
    """None leaves it to Playwright, which then uses its own download or says how to get one."""
    found = (shutil.which(name) for name in CHROMIUM_NAMES)
    return os.environ.get("SYFLOW_CHROMIUM") or next(filter(None, found), None)


@contextmanager
def _server(home: Path, token: str, code: str) -> Iterator[str]:
    for plugin, settings in SETTINGS.items():
        path = home / "config/lab/user-settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (home / "config/jupyter_server_config.py").write_text(code)
    (home / "config/labconfig").mkdir()
    (home / "config/labconfig/page_config.json").write_text(json.dumps({"buildCheck": False}))
    (home / "notebooks").mkdir()
    environment = {
        **os.environ,
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    command = [sys.executable, "-m", "jupyterlab", *SERVER_OPTIONS]
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            command, cwd=home / "notebooks", env=environment, stdout=log, stderr=log
        ) as process,
    ):
        try:
            yield _address(home, process)
        finally:
            process.terminate()


def _address(home: Path, process: "subprocess.Popen[bytes]") -> str:
    """The server picks a free port, and writes its address down once it listens."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline and process.poll() is None:
        for path in (home / "runtime").glob("jpserver-*.json"):
            with suppress(json.JSONDecodeError):  # It may be half written.
                return str(json.loads(path.read_text())["url"])
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
