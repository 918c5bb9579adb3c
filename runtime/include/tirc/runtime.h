/* The tirc runtime, as applications see it. What compiled objects call is in tirc/abi.h. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* What a compiled function returns. A value never changes its meaning; more may be added. */
typedef enum tirc_status {
  TIRC_OK = 0,
  TIRC_ERROR_INVALID_ARGUMENT = 1, /* A pointer, size, shape or type that the kernel cannot take. */
  TIRC_ERROR_NO_DEVICE = 2,        /* No driver, a driver that is too old, or no GPU. */
  TIRC_ERROR_NO_IMAGE = 3,         /* The object holds no code that this GPU runs. */
  TIRC_ERROR_ABI_MISMATCH = 4,     /* The object needs a newer runtime. */
  TIRC_ERROR_LAUNCH_LIMIT = 5,     /* The grid, block or shared memory is too large. */
  TIRC_ERROR_OUT_OF_MEMORY = 6,
  TIRC_ERROR_DEVICE = 7 /* The device refused a request, or a kernel faulted. */
} tirc_status;

/* The message of this thread's last failed call, or "". Never null. */
const char* tirc_last_error(void);

/* What runs kernels: the GPU, or a stand-in such as the simulator. */
typedef struct tirc_device tirc_device; /* NOLINT(readability-identifier-naming): a C name. */

/* The device that is used while none is installed: the GPU. A program replaces it at link time, and
   then needs no cudart, by linking an object file that defines this function. */
tirc_device* tirc_default_device(void);

/* Sends later calls to `device`, which must outlive them; null goes back to the default. No other
   thread may be in a call. A `shared` library has its own runtime: call its NAME_set_device. */
int tirc_set_device(tirc_device* device);

#ifdef __cplusplus
}
#endif
