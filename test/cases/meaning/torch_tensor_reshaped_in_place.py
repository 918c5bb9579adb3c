# what: the shape of a torch tensor is not taken for the old one after a call that changes it
# error: torch.Tensor.shape
import tilelang.language as T
import torch

example = torch.empty(4, 8, dtype=torch.float32)
example.t_()


@T.prim_func
def main(B: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=1):
        B[0] = example.shape[0]  # <- here
