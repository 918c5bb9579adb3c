// One run of a plan, in rehearsal or in earnest.
#pragma once

#include "runtime/device.h"
#include "runtime/loader.h"

struct tirc_call {  // NOLINT(readability-identifier-naming): the C interface names it.
  const tirc_entry& entry;
  const tirc_value* arguments;

  // Null in a rehearsal, which checks everything and does nothing.
  tirc::runtime::LoadedEntry* loaded = nullptr;
  bool is_rehearsed = false;  // Otherwise each step is checked as it comes.
  void* stream = nullptr;
  char* workspace = nullptr;
  // Null unless the device uses host memory. It has room for every temporary.
  tirc::runtime::Region* regions = nullptr;
  size_t region_count = 0;

  // What the run has asked for so far.
  bool launches = false;
  size_t workspace_bytes = 0;
  void* empty_tensor = nullptr;  // From the device's pool, for the maps of tensors that are empty.
};
