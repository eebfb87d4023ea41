import json
import subprocess
import sys

from tests.support.samples import ROOT


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path, ROOT], check=True)
    # With `-S` the editable install is not seen; the dependencies are put on the path by hand.
    packages = next(path for path in sys.path if path.endswith("site-packages"))
    code = f"import sys; sys.path[:0] = [{str(tmp_path)!r}, {packages!r}]; from api.cli import main; main()"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code, "demo", "--json"], cwd="/", capture_output=True)
    assert json.loads(done.stdout)["state"] == "done", done.stderr
