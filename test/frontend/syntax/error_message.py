# A syntax error shows its place, its line and a caret that counts characters, not bytes.
# RUN: split-file %s %t
# RUN: not tirc-opt %t/kernel.py 2>&1 | FileCheck %s --strict-whitespace

# CHECK: kernel.py:2:24: error: expected ',' or ')', found 'block_n'
# CHECK-NEXT: {{^}}    return größe(128 block_n)
# CHECK-NEXT: {{^}}                     ^~~~~~~{{$}}

#--- kernel.py
def f():
    return größe(128 block_n)
