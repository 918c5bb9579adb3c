"""Packs a finished build as a wheel: the installed tree and the Python package, in one folder `tirc`.

Usage: pack.py BUILD DESTINATION
"""

import base64
import csv
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OLDEST_GLIBC = 28  # The minor version that a build with TIRC_GLIBC is tested on.
C_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d+|ld-linux.*")


def version() -> str:
    return str(re.findall(r"^  VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)[0])


def metadata() -> str:
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {PROJECT['name']}",
        f"Version: {version()}",
        f"Summary: {PROJECT['description']}",
        f"License-Expression: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {each}" for each in PROJECT["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", (ROOT / PROJECT["readme"]).read_text()])


def platform_tag(package: Path) -> str:
    """From what the programs really need."""
    binaries = [*package.glob("bin/*"), *package.glob("*.so")]
    headers = subprocess.check_output(["objdump", "--private-headers", *binaries], text=True)
    if others := {each for each in re.findall(r"NEEDED +(\S+)", headers) if not C_LIBRARY.fullmatch(each)}:
        sys.exit(f"error: a wheel may need only the C library, but this build needs {', '.join(sorted(others))}")
    newest = max(OLDEST_GLIBC, *map(int, re.findall(r"GLIBC_2\.(\d+)", headers)))
    return f"manylinux_2_{newest}_{platform.machine()}"


def stage(build: Path, folder: Path) -> None:
    package = folder / "tirc"
    shutil.copytree(ROOT / "python/tirc", package, ignore=shutil.ignore_patterns("__pycache__"))
    for component in [], ["--component", "python"]:
        command = ["cmake", "--install", str(build), "--strip", "--prefix", str(package), *component]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    variables = {"PYTHONPATH": str(folder), "TIRC_CACHE_DIR": str(folder / "cache")}
    subprocess.run([sys.executable, "-B", Path(__file__).with_name("stubs.py"), folder / "tilelang-stubs"],
                   env=os.environ | variables, check=True)  # fmt: skip
    shutil.rmtree(folder / "cache")


def write_wheel(folder: Path, destination: Path) -> Path:
    tag = f"cp310-abi3-{platform_tag(folder / 'tirc')}"
    stem = f"{PROJECT['name']}-{version()}"
    files = {str(each.relative_to(folder)): each for each in sorted(folder.rglob("*")) if each.is_file()}
    scripts = "".join(f"{name} = {function}\n" for name, function in PROJECT["scripts"].items())
    information = {
        "METADATA": metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: tirc\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    record = io.StringIO()
    destination.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel := destination / f"{stem}-{tag}.whl", "w") as archive:

        def add(name: str, content: bytes, is_program: bool = False) -> None:
            member = zipfile.ZipInfo(name)  # With no date, so that one build gives one wheel.
            member.external_attr = (0o100755 if is_program else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            csv.writer(record).writerow([name, f"sha256={digest}", len(content)])

        for name, file in files.items():
            add(name, file.read_bytes(), os.access(file, os.X_OK))
        for name, text in information.items():
            add(f"{stem}.dist-info/{name}", text.encode())
        add(f"{stem}.dist-info/RECORD", f"{record.getvalue()}{stem}.dist-info/RECORD,,\r\n".encode())
    return wheel


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, destination = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        stage(build, Path(folder))
        print(write_wheel(Path(folder), destination))


if __name__ == "__main__":
    main()
