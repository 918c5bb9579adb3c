# Entries, imports, dependency files and configurations.
# RUN: rm -rf %t && split-file %s %t && cd %t && cp %S/Inputs/scale.py "my lib/"

# RUN: tirc list "my lib/scale.py" | FileCheck %s --check-prefix=LIST --match-full-lines
# LIST: scale N

# RUN: tirc my-kernel.py -I "my lib" -MD -o k.o && cat k.d k.h | FileCheck %s
# CHECK: k.o: \
# CHECK-NEXT: my-kernel.py \
# CHECK-NEXT: my\ lib/sizes.py
# CHECK: int my_kernel(
# RUN: tirc my-kernel.py "-Imy lib" -MD -MF other.deps -o k.o && cmp k.d other.deps

# DEFINE: %{shown} = tirc check "my lib/scale.py" --print-after frontend
# RUN: %{shown} --config tuned.json --arch sm_80 2>&1 | grep 1111
# RUN: %{shown} --config tuned.json --arch sm_90a 2>&1 | grep 2222
# RUN: %{shown} --config tuned.json --arch sm_90a -DN=3333 2>&1 | grep 3333

# RUN: %S/Inputs/exits 1 %{shown} --config future.json > errors
# ERROR: cannot use the configuration 'future.json': it has version 2, but this tirc reads version 1
# RUN: %S/Inputs/exits 1 %{shown} --config my-kernel.py >> errors
# ERROR: cannot use the configuration 'my-kernel.py': parse error at line 1
# RUN: %S/Inputs/exits 1 tirc "my lib/scale.py" --config tuned.json -o tuned.ptx >> errors
# ERROR: an output would replace the input 'tuned.json'
# RUN: %S/Inputs/exits 1 tirc absent.py -o k.o >> errors
# ERROR: absent.py
# RUN: %S/Inputs/exits 1 tirc my-kernel.py -o k.o >> errors
# ERROR-COUNT-1: my-kernel.py:{{[0-9]+}}:{{[0-9]+}}: error:
# ERROR-NOT: error:
# RUN: FileCheck %s --check-prefix=ERROR < errors

#--- my lib/sizes.py
WIDTH = 32
#--- my-kernel.py
import tilelang.language as T
from sizes import WIDTH


@T.prim_func
def main(A: T.Tensor((WIDTH,), "int32")):
    with T.Kernel(1, threads=WIDTH):
        A[T.get_thread_binding()] = 1
#--- tuned.json
{"version": 1, "bindings": {"N": 1111}, "architectures": {"sm_90": {"bindings": {"N": {"python": "2 * 1111"}}}}}
#--- future.json
{"version": 2, "bindings": {}}
