import subprocess
import sys
import zipfile
from pathlib import Path

from syflow_widgets import __version__

MAIN_JOB = """
import syflow_widgets as sw

explorer = sw.explore(sw.datasets.penguins(), "body_mass_g", n_rules=1)
assert explorer.session.subgroups[0].supported
assert "syflow-explorer" in str(explorer._esm)
explorer.session.to_html("report.html")
print(sw.__file__)
"""


def test_the_wheel_runs_outside_the_checkout_with_no_node(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], env={"PATH": ""}, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    (licences,) = tmp_path.glob("*.dist-info/licenses")
    text = "".join(path.read_text("utf-8") for path in licences.rglob("*") if path.is_file())
    assert all(name in text for name in ("syflow-widgets authors", "preact", "d3-scale", "Gorman"))
    assert f"-{__version__}-" in wheel.name
    job = subprocess.run(
        [sys.executable, "-c", MAIN_JOB], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert job.returncode == 0, job.stderr
    assert Path(job.stdout.strip()).is_relative_to(tmp_path.resolve())
