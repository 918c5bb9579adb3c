"""The build backend (PEP 517) through which `pip install .` runs tools/wheel."""

import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # pip isolates a backend by these, and the build has a Python environment of its own.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with tempfile.TemporaryDirectory(dir=wheel_directory) as folder:
        subprocess.run([ROOT / "tools/wheel", folder], env=environment, check=True)
        [wheel] = Path(folder).iterdir()
        return wheel.replace(Path(wheel_directory, wheel.name)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the last commit."""
    import pack  # Which needs Python 3.11, as the build does.

    stem = f"tirc-{pack.version()}"
    archive = Path(sdist_directory, f"{stem}.tar.gz").absolute()
    with tempfile.TemporaryDirectory() as folder:
        (information := Path(folder, "PKG-INFO")).write_text(pack.metadata())
        command = ["git", "archive", f"--prefix={stem}/", f"--add-file={information}", f"--output={archive}", "HEAD"]
        subprocess.run(command, cwd=ROOT, check=True)
    return archive.name
