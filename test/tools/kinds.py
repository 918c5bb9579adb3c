# Each kind of output, what is written beside it, and that all of it is reproducible.
# DEFINE: %{scale} = tirc %S/Inputs/scale.py -D N=1000
# RUN: rm -rf %t && mkdir -p %t/a "%t/b b" && cd %t
# RUN: %{scale} -o a/obj.o && %{scale} -o a/shared.so -g && %{scale} -o a/fat.fatbin
# RUN: %{scale} -o a/bin.cubin && %{scale} -o a/text.ptx && %{scale} -o a/llvm.ll && %{scale} -o a/ir.tir
# RUN: ls -A a | xargs | FileCheck %s --check-prefix=FILES --match-full-lines
# FILES: bin.cubin bin.json fat.fatbin fat.json ir.tir llvm.ll obj.h obj.o shared.h shared.so text.json text.ptx

# RUN: %{scale} -o "b b/x" --emit obj --arch sm_90,sm_80 && cmp a/obj.o "b b/x" && cmp a/obj.h "b b/x.h"
# RUN: env TMPDIR="%t/b b" %{scale} -o "b b/y.so" -g && cmp a/shared.so "b b/y.so"

# RUN: cat a/obj.h a/text.ptx a/llvm.ll | FileCheck %s
# CHECK: int scale(const void* A, void* B, void* stream);
# CHECK: .target sm_90a
# CHECK: target triple = "nvptx64-nvidia-cuda"

# RUN: %{scale} --emit ptx --arch sm_75 --name twice | FileCheck %s --check-prefix=NAMED
# NAMED: .target sm_75
# NAMED: .entry twice{{.*}}_sm_75(

# RUN: llvm-nm --dynamic --defined-only a/shared.so | FileCheck %s --check-prefix=EXPORTS --implicit-check-not=cuda
# EXPORTS: T scale_last_error

# Printed IR that is already split compiles to the same interface.
# RUN: tirc a/ir.tir --arch sm_90a -o again.o && FileCheck %s --check-prefix=AGAIN < again.h
# AGAIN: int scale(const void* A, void* B, void* stream);

# RUN: tirc check %S/Inputs/scale.py -D N=8 --arch sm_80 --print-after frontend --time-passes --report 2>&1 \
# RUN:   | FileCheck %s --check-prefix=TALK
# TALK: # After frontend, for sm_80
# TALK: ms sm_80 ptxas
# TALK: kernel scale{{.*}} for sm_80
# TALK-NEXT: threads 128
# TALK-NEXT: registers {{[1-9][0-9]*}} per thread
