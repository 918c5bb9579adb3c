/* The contract between a compiled object and the runtime. An object is constant tables plus a few
   small functions; the checks, the loading and the launching are the runtime's.

   A runtime serves objects of its own ABI version and every earlier one. A later version may append
   fields to the structures that are reached by pointer, give meaning to reserved bits and add
   functions; it changes nothing else. No structure here has implicit padding on a 64-bit host. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tirc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): C names. */

#define TIRC_ABI_VERSION 2
#define TIRC_MAX_TENSOR_MAP_RANK 5
#define TIRC_TENSOR_MAP_BYTES 128
#define TIRC_TENSOR_MAP_ALIGNMENT 64
#define TIRC_TEMPORARY_ALIGNMENT 256
#define TIRC_UNKNOWN_SIZE INT64_MIN

/* One argument. A tensor is `pointer`; any integer, boolean or size is `integer`; any
   floating-point scalar is `real`; a family's key that is no number is `text`. */
typedef union tirc_value {
  void* pointer;
  int64_t integer;
  double real;
  const char* text;
} tirc_value;

/* The exported NAME_packed: the arguments of NAME before the stream, in the same order. */
typedef int tirc_packed_function(const tirc_value* arguments, void* stream);
/* The exported NAME_set_device: tirc_set_device of the runtime that NAME is linked with. */
typedef int tirc_set_device_function(tirc_device* device);

/* ---- What an object holds ---- */

enum {
  TIRC_PARAMETER_TENSOR = 0,
  TIRC_PARAMETER_INTEGER = 1,
  TIRC_PARAMETER_REAL = 2,
  TIRC_PARAMETER_TEXT = 3
};
enum {
  TIRC_PARAMETER_USED = 1,    /* A kernel reads or writes the tensor. */
  TIRC_PARAMETER_WRITTEN = 2, /* A kernel writes it. */
  TIRC_PARAMETER_SHAPED = 4,  /* Its type and shape are known; otherwise it is a bare address. */
  TIRC_PARAMETER_INFERRED = 8 /* A size that DLPack tensors give. */
};

typedef struct tirc_parameter {
  const char* name;
  uint32_t kind;
  uint32_t flags;
  int64_t minimum; /* Of an integer. */
  int64_t maximum;
  uint32_t alignment; /* Of a tensor, in bytes. */
  uint32_t rank;
  uint32_t first_extent; /* Where its `rank` extents, then its `rank` strides, are in a geometry. */
  uint8_t type_code;     /* As in DLDataType. */
  uint8_t type_bits;
  uint16_t type_lanes;
  /* From version 2. The source's own type, as in DLDataType, where the fields above give the bytes
     that stand for it; a handle for a tensor that the source takes as a pointer. Else both 0. */
  uint32_t declared_code;
  uint32_t declared_bits;
} tirc_parameter;

/* When two tensors may have bytes in common. */
enum {
  TIRC_OVERLAP_NEVER = 0,
  TIRC_OVERLAP_SAME_ELEMENTS = 1, /* If equal indices give equal addresses. */
  TIRC_OVERLAP_SAME_START = 2     /* If they start at the same address. */
};

typedef struct tirc_overlap_rule {
  uint16_t written; /* Indices of parameters. */
  uint16_t other;
  uint32_t allowed; /* TIRC_OVERLAP_... */
} tirc_overlap_rule;

enum {
  TIRC_KERNEL_PERSISTENT = 1,  /* The grid's x is clamped to what the device holds at once. */
  TIRC_KERNEL_COOPERATIVE = 2, /* Its blocks synchronise with each other. */
  TIRC_KERNEL_DEPENDENT = 4,   /* It may start early, and waits for its predecessor itself. */
  TIRC_KERNEL_ASSUMES_SMS = 8  /* Its blocks may wait for each other; see `assumed_sms`. */
};

/* A call in progress. */
typedef struct tirc_call tirc_call;

/* One architecture's way to run the entry. */
typedef struct tirc_plan {
  const char* architecture;   /* "sm_90a". */
  const char* ptx;            /* As emitted, comments included; ends with a zero byte. */
  const char* const* kernels; /* Their symbols, which no other plan shares. */
  uint32_t kernel_count;
  uint32_t temporary_count; /* How many different ones `run` can take. */
  /* Calls the functions at the end of this file, and stops at the first that fails. It has no
     other effect, so the runtime rehearses it to find faults before it touches a device. */
  int (*run)(tirc_call* call, const tirc_value* arguments);
  /* An upper bound on what `run` takes as temporaries. Reads no tensor among `arguments`. */
  uint64_t (*workspace_bytes)(const tirc_value* arguments);
  /* From version 2. Not 0 if `run` takes no temporary and does nothing after a launch, so that it
     can be checked as it goes. */
  uint64_t ends_with_launch;
} tirc_plan;

/* Entries with the same parameters, among which a call's last few arguments, the keys, choose. */
typedef struct tirc_family {
  uint32_t key_count;
  uint32_t member_count;
  const struct tirc_entry* const* members; /* They do not take the keys. */
  const tirc_value* keys;                  /* `key_count` for each member in turn. */
} tirc_family;

typedef struct tirc_entry {
  uint32_t abi_version; /* This field and `name` stay where they are in every version. */
  uint32_t geometry_size;
  const char* name;
  const tirc_parameter* const* parameters;
  uint32_t parameter_count;
  uint32_t plan_count;
  const tirc_plan* const* plans;
  const void* fatbin;
  uint64_t fatbin_bytes;
  /* A geometry is every tensor's extents and strides, in elements. `describe` gives the one that
     the arguments imply; `infer` fills in the dynamic sizes among the arguments from one,
     where an absent tensor's numbers are negative, and gives TIRC_UNKNOWN_SIZE if it cannot. */
  void (*describe)(const tirc_value* arguments, int64_t* geometry);
  void (*infer)(const int64_t* geometry, tirc_value* arguments);
  void** state;              /* One writable word, null at first, that belongs to the runtime. */
  const tirc_family* family; /* If not null, only the version, name and parameters are set too. */
  /* From version 2. Two tensors that no rule names may overlap in any way. */
  const tirc_overlap_rule* overlap_rules;
  uint64_t overlap_rule_count;
} tirc_entry;

/* ---- What an object's exported functions call ---- */

int tirc_invoke(const tirc_entry* entry, const tirc_value* arguments, void* stream);
int tirc_invoke_with_workspace(const tirc_entry* entry, const tirc_value* arguments,
                               void* workspace, size_t bytes, void* stream);
/* Each tensor among `arguments` points to a DLTensor; the dynamic sizes are not set yet. */
int tirc_invoke_dlpack(const tirc_entry* entry, tirc_value* arguments, void* stream);
size_t tirc_workspace_bytes(const tirc_entry* entry, const tirc_value* arguments);
int tirc_preload(const tirc_entry* entry);
/* `arguments` are TVMFFIAnys. Returns as a TVM-FFI function does: 0, or -1 with an error raised. */
int tirc_invoke_tvm_ffi(const tirc_entry* entry, const void* arguments, int32_t count);

/* ---- What a plan calls ---- */

/* A tensor map, innermost dimension first. The enumerations are those of the CUDA driver. */
typedef struct tirc_tensor_map {
  const char* name; /* Of the tensor. */
  void* address;
  int64_t data_type;    /* CUtensorMapDataType. */
  int64_t interleave;   /* CUtensorMapInterleave. */
  int64_t swizzle;      /* CUtensorMapSwizzle: 0 none, then 32, 64 and 128 bytes. */
  int64_t l2_promotion; /* CUtensorMapL2promotion. */
  int64_t oob_fill;     /* CUtensorMapFloatOOBfill: 0 fills with zero. */
  int64_t rank;
  int64_t extents[TIRC_MAX_TENSOR_MAP_RANK];
  int64_t strides[TIRC_MAX_TENSOR_MAP_RANK]; /* In bytes; the first is the size of an element. */
  int64_t box[TIRC_MAX_TENSOR_MAP_RANK];
  int64_t element_strides[TIRC_MAX_TENSOR_MAP_RANK];
  /* From version 2. If not 0 this is an im2col map, whose box has so many pixels of box[0]
     channels. The corners hold for each dimension between the first and the last. */
  int64_t pixels;
  int64_t lower_corner;
  int64_t upper_corner;
} tirc_tensor_map;

typedef struct tirc_launch {
  int64_t kernel;  /* An index into the plan's kernels. */
  int64_t flags;   /* TIRC_KERNEL_... */
  int64_t grid[3]; /* In blocks. */
  int64_t block[3];
  int64_t cluster[3];
  int64_t shared_bytes; /* Dynamic shared memory. */
  int64_t argument_count;
  void** arguments; /* The address of each kernel parameter's value. */
  /* With TIRC_KERNEL_ASSUMES_SMS. A GPU with fewer multiprocessors must hold the whole grid. */
  int64_t assumed_sms;
} tirc_launch;

/* Reports an assertion that failed, with the values of the integer arguments. */
int tirc_call_fail(tirc_call* call, const char* message);
/* Takes a global temporary, which lasts until the call's kernels have run. */
int tirc_call_temporary(tirc_call* call, const char* name, int64_t offset, int64_t bytes,
                        void** address);
int tirc_call_encode(tirc_call* call, const tirc_tensor_map* map, void* encoded);
int tirc_call_launch(tirc_call* call, const tirc_launch* launch);

/* 16-bit floats, to and from their bits. Encoding rounds to nearest even. */
enum { TIRC_FLOAT16 = 0, TIRC_BFLOAT16 = 1 };
uint64_t tirc_encode_float(int format, double value);
double tirc_decode_float(int format, uint64_t bits);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif
