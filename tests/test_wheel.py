import subprocess
import sys
import zipfile
from pathlib import Path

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
    job = subprocess.run(
        [sys.executable, "-c", MAIN_JOB], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert job.returncode == 0, job.stderr
    assert Path(job.stdout.strip()).is_relative_to(tmp_path.resolve())
