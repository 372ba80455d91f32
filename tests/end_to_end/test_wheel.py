import os
import subprocess
import sys
from pathlib import Path

from tests.corpus import labels
from tests.servers import Process

ROOT = Path(__file__).parents[2]


def test_a_wheel_serves_outside_the_checkout_with_its_migrations_pages_and_german(tmp_path):
    installed, pip = tmp_path / "installed", [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", installed, *tmp_path.glob("*.whl")], check=True)
    (tmp_path / "app.py").write_text("raise SystemExit('A file of the user must not shadow the package.')")
    environment = os.environ | {"PYTHONPATH": str(installed)}
    where = [sys.executable, "-P", "-c", "from app.database.opening import MIGRATIONS; print(MIGRATIONS)"]
    assert subprocess.check_output(where, env=environment, cwd=tmp_path, text=True).startswith(str(installed))

    server = Process(tmp_path / "log", "--preset", "fast")
    try:
        client = server.start(cwd=tmp_path, env=environment).client
        client.label(labels(10))
        assert client.settled()["updates"] == 1
        for page in "/", "/dashboard", "/admin", "/docs":
            assert "<title>" in client.get(page).raise_for_status().text
        assert "Verlauf" in client.get("/", headers={"Accept-Language": "de"}).text
    finally:
        server.kill()
