#pragma once
#include "shift.h"
__device__ inline int scaled(int x) { return x * SCALE + SHIFT + threadIdx.x; }
