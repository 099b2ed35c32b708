"""One JupyterLab and one kernel serve all the browser tests, since each takes seconds to start."""

import pytest

from scripts.jupyterlab import open_lab
from tests.browser.actions import set_speed

# Nagle's algorithm would hold each of the kernel's replies back for 40 ms.
PROMPT_SERVER = """
from jupyter_server.services.kernels.websocket import KernelWebsocketHandler as Handler

opened = Handler.open
Handler.open = lambda self, *args, **kwargs: self.set_nodelay(True) or opened(self, *args, **kwargs)
"""
SETUP = """
import ipywidgets
import numpy as np
import pandas as pd
import syflow_widgets as sw

random = np.random.default_rng(0)
noise = pd.DataFrame(random.random((1200, 6)), columns=["age", "dose", "u", "v", "w", "y"])
data = noise.assign(y=noise.y + 2 * ((noise.age > 0.6) & (noise.dose < 0.5)))
data["city"] = random.choice(["Ayr", "Ely", "Rye", None], len(data))
ENDLESS = sw.Schedule(steps=200_000)
"""


@pytest.fixture(scope="package")
def lab():
    with open_lab(PROMPT_SERVER) as lab:
        yield lab


@pytest.fixture(scope="package")
def shared_notebook(lab):
    with lab.notebook(height=1200) as notebook:
        notebook.execute(SETUP)
        yield notebook


@pytest.fixture
def own_notebook(lab):
    """For tests that end their kernel."""
    with lab.notebook() as notebook:
        notebook.execute("import syflow_widgets as sw")
        yield notebook


@pytest.fixture
def notebook(shared_notebook, lab):
    """A blank notebook. Every test also shows that the page stays offline and throws nothing."""
    page, errors = shared_notebook.page, []

    def note(error):
        # The explorer's code is served from a blob; JupyterLab's own errors are not ours.
        if "blob:" in (error.stack or ""):
            errors.append(error)

    page.on("pageerror", note)
    set_speed(shared_notebook)
    yield shared_notebook
    page.remove_listener("pageerror", note)
    shared_notebook.execute("explorer.session.close()")
    shared_notebook.clear()
    shared_notebook.execute("ipywidgets.Widget.close_all()")  # A reload would fetch them all.
    page.evaluate("sessionStorage.clear()")  # Or the next test is offered these rules.
    own = (lab.url, lab.url.replace("http", "ws"), f"blob:{lab.url}", "data:")
    assert shared_notebook.requests
    assert [url for url in shared_notebook.requests if not url.startswith(own)] == []
    assert errors == []
