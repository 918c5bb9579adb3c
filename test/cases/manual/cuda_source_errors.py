# what: Clang's errors point into the author's text, and at a call that nothing matches
# arch: sm_80
# error: undeclared identifier 'facter'
# error: no matching function for call to 'bump'
import tilelang.language as T

SOURCE = """
__device__ void bump(int& value) { ++value; }
__device__ int scale(int value, int factor) {
  return value * facter + missing;  // # <- here
}
"""


@T.prim_func
def wrong(A: T.Tensor((32,), T.int32)):
    with T.Kernel(1, threads=32, prelude=SOURCE):
        T.call_extern("handle", "bump", A[0], 1)  # <- here
