"""Two hundred objects link into one program, and each keeps its own kernel."""
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %linked_simulator

import subprocess
import sys
from pathlib import Path

COUNT, COMPILED = 200, 4
KERNEL = Path(__file__).parent / "Inputs" / "scale.py"

# Compiling them all would take long, and renaming in place clashes wherever compiling would.
for index in range(COUNT):
    name, model = f"scale{index:03}", f"scale{index % COMPILED:03}"
    if name == model:
        subprocess.run(["tirc", KERNEL, "-DN=4", f"-Dfactor={index}.0", "--arch=sm_80", "--name", name,
                        "-o", f"{name}.o"], check=True)
    for suffix in (".o", ".h"):
        Path(name + suffix).write_bytes(Path(model + suffix).read_bytes().replace(model.encode(), name.encode()))

names = [f"scale{index:03}" for index in range(COUNT)]
Path("main.c").write_text("".join(f'#include "{name}.h"\n' for name in names) + f"""
int (*const kernels[])(const void*, void*, void*) = {{{", ".join(names)}}};
int main(void) {{
  _Alignas(16) float ones[4] = {{1, 1, 1, 1}}, out[4];
  for (int i = 0; i < {COUNT}; ++i)
    if (kernels[i](ones, out, 0) != 0 || out[3] != i % {COMPILED}) return 1;
}}""")
subprocess.run(["cc", "main.c", *(f"{name}.o" for name in names), *sys.argv[1:]], check=True)
subprocess.run(["./a.out"], check=True)
