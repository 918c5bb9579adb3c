// A call from start to end: check, rehearse, load, run.
#include <alloca.h>

#include "runtime/arguments.h"
#include "runtime/call.h"
#include "runtime/dlpack.h"
#include "runtime/error.h"
#include "runtime/family.h"
#include "runtime/loader.h"
#include "runtime/overlap.h"

namespace tirc::runtime {
namespace {

constexpr uint32_t kWorkspaceAlignment = 16;

struct Workspace {
  void* address = nullptr;
  size_t bytes = 0;
};

// The most that any plan takes, so that the answer needs no device and holds for all.
size_t workspace_bytes(const tirc_entry& entry, const tirc_value* arguments) {
  size_t most = 0;
  for (uint32_t i = 0; i < entry.plan_count; ++i) {
    const size_t bytes = entry.plans[i]->workspace_bytes(arguments);
    if (bytes > most) most = bytes;
  }
  return most;
}

// One call. Everything that can be wrong with the arguments is found before the device is touched.
class Invocation {
 public:
  // `geometry` has room for the entry's.
  Invocation(const tirc_entry& entry, const tirc_value* arguments, int64_t* geometry, void* stream)
      : entry_(entry), arguments_(arguments), geometry_(geometry), stream_(stream) {}

  // With no workspace, temporaries come from the device's pool.
  tirc_status run(const Workspace* workspace) {
    TIRC_RETURN_IF_FAILED(check_integers(entry_, arguments_));
    entry_.describe(arguments_, geometry_);
    auto* spans = static_cast<int64_t*>(alloca(entry_.parameter_count * sizeof(int64_t)));
    TIRC_RETURN_IF_FAILED(check_tensors(entry_, arguments_, geometry_, spans));
    const TensorMemory tensors{entry_, arguments_, geometry_, spans};
    if (needs_no_rehearsal() && check_overlaps(tensors) == TIRC_OK &&
        (workspace == nullptr || check_workspace(*workspace, tensors) == TIRC_OK)) {
      return perform(nullptr);
    }

    bool idle = false;
    TIRC_RETURN_IF_FAILED(rehearse_without_device(&idle));
    if (idle) return TIRC_OK;
    TIRC_RETURN_IF_FAILED(check_overlaps(tensors));
    if (workspace != nullptr) TIRC_RETURN_IF_FAILED(check_workspace(*workspace, tensors));

    TIRC_RETURN_IF_FAILED(find_or_load(entry_, &loaded_));
    if (rehearsed_ != loaded_->plan) TIRC_RETURN_IF_FAILED(rehearse(*loaded_->plan));
    if (workspace != nullptr) return perform(workspace->address);
    return needed_bytes_ == 0 ? perform(nullptr) : perform_with_pool();
  }

 private:
  // A rehearsal costs as much as the run. Most plans launch once, and can fail only before that.
  bool needs_no_rehearsal() {
    loaded_ = find_loaded(entry_);
    return loaded_ != nullptr && entry_.abi_version >= 2 && loaded_->plan->ends_with_launch != 0;
  }

  tirc_status rehearse(const tirc_plan& plan) {
    tirc_call call{.entry = entry_, .arguments = arguments_};
    const auto status = static_cast<tirc_status>(plan.run(&call, arguments_));
    rehearsed_ = status == TIRC_OK ? &plan : nullptr;
    launches_ = call.launches;
    needed_bytes_ = call.workspace_bytes;
    return status;
  }

  // Only a device can say which plan applies. So this fails if every plan does, and sets `idle` if
  // every plan would succeed in doing nothing.
  tirc_status rehearse_without_device(bool* idle) {
    tirc_status status = TIRC_OK;
    uint32_t failures = 0;
    for (uint32_t i = entry_.plan_count; i-- > 0;) {  // The last is the likeliest to be loaded.
      status = rehearse(*entry_.plans[i]);
      if (status == TIRC_OK && launches_) return TIRC_OK;
      failures += status != TIRC_OK;
    }
    *idle = failures == 0;
    return failures == entry_.plan_count ? status : TIRC_OK;
  }

  tirc_status check_workspace(const Workspace& workspace, const TensorMemory& tensors) const {
    const size_t needed = workspace_bytes(entry_, arguments_);
    if (needed == 0) return TIRC_OK;
    if (workspace.bytes < needed) {
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'workspace' must hold %zu bytes, but holds %zu", needed, workspace.bytes);
    }
    TIRC_RETURN_IF_FAILED(
        check_address(entry_, "workspace", workspace.address, kWorkspaceAlignment));
    return check_workspace_overlaps(tensors, workspace.address, static_cast<int64_t>(needed));
  }

  tirc_status perform_with_pool() {
    Device& device = *loaded_->device;
    void* memory = nullptr;
    TIRC_RETURN_IF_FAILED(report(entry_, device.allocate(needed_bytes_, stream_, &memory)));
    return release(memory, perform(memory));
  }

  tirc_status perform(void* workspace) {
    tirc_call call{.entry = entry_,
                   .arguments = arguments_,
                   .loaded = loaded_,
                   .is_rehearsed = rehearsed_ == loaded_->plan,
                   .stream = stream_,
                   .workspace = static_cast<char*>(workspace)};
    if (loaded_->device->uses_host_memory()) {
      const size_t room = entry_.parameter_count + loaded_->plan->temporary_count;
      call.regions = static_cast<Region*>(alloca(room * sizeof(Region)));
      list_tensors(call);
    }
    const auto status = static_cast<tirc_status>(loaded_->plan->run(&call, arguments_));
    return call.empty_tensor == nullptr ? status : release(call.empty_tensor, status);
  }

  // Passes on the status of the run that used the memory, if that failed.
  tirc_status release(void* memory, tirc_status status) const {
    const Result freed = loaded_->device->deallocate(memory, stream_);
    return status != TIRC_OK ? status : report(entry_, freed);
  }

  void list_tensors(tirc_call& call) const {
    for (uint32_t i = 0; i < entry_.parameter_count; ++i) {
      const tirc_parameter& parameter = *entry_.parameters[i];
      if (parameter.kind != TIRC_PARAMETER_TENSOR || arguments_[i].pointer == nullptr) continue;
      call.regions[call.region_count++] = region_of(parameter, arguments_[i].pointer, geometry_);
    }
  }

  const tirc_entry& entry_;
  const tirc_value* arguments_;
  int64_t* geometry_;
  void* stream_;
  LoadedEntry* loaded_ = nullptr;
  // Of the last rehearsal; the plan is null if it failed.
  const tirc_plan* rehearsed_ = nullptr;
  bool launches_ = false;
  size_t needed_bytes_ = 0;
};

// Leaves `entry` one that has plans.
tirc_status resolve(const tirc_entry*& entry, const tirc_value* arguments) {
  TIRC_RETURN_IF_FAILED(check_abi(*entry));
  if (arguments == nullptr && entry->parameter_count > 0) {
    return fail(entry->name, TIRC_ERROR_INVALID_ARGUMENT,
                "'arguments' must point to %u values, but is null", entry->parameter_count);
  }
  return entry->family != nullptr ? choose_member(*entry, arguments, &entry) : TIRC_OK;
}

tirc_status invoke(const tirc_entry* entry, const tirc_value* arguments, const Workspace* workspace,
                   void* stream) {
  TIRC_RETURN_IF_FAILED(resolve(entry, arguments));
  auto* geometry = static_cast<int64_t*>(alloca(entry->geometry_size * sizeof(int64_t)));
  return Invocation(*entry, arguments, geometry, stream).run(workspace);
}

}  // namespace
}  // namespace tirc::runtime

using namespace tirc::runtime;

int tirc_invoke(const tirc_entry* entry, const tirc_value* arguments, void* stream) {
  return invoke(entry, arguments, nullptr, stream);
}

int tirc_invoke_with_workspace(const tirc_entry* entry, const tirc_value* arguments,
                               void* workspace, size_t bytes, void* stream) {
  const Workspace given{workspace, bytes};
  return invoke(entry, arguments, &given, stream);
}

int tirc_invoke_dlpack(const tirc_entry* entry, tirc_value* arguments, void* stream) {
  TIRC_RETURN_IF_FAILED(resolve(entry, arguments));
  TIRC_RETURN_IF_FAILED(unwrap_dlpack(*entry, arguments));
  return invoke(entry, arguments, nullptr, stream);
}

size_t tirc_workspace_bytes(const tirc_entry* entry, const tirc_value* arguments) {
  const bool valid =
      resolve(entry, arguments) == TIRC_OK && check_integers(*entry, arguments) == TIRC_OK;
  return valid ? workspace_bytes(*entry, arguments) : 0;
}

int tirc_preload(const tirc_entry* entry) {
  TIRC_RETURN_IF_FAILED(check_abi(*entry));
  LoadedEntry* loaded = nullptr;
  if (entry->family == nullptr) return find_or_load(*entry, &loaded);
  for (uint32_t i = 0; i < entry->family->member_count; ++i)
    TIRC_RETURN_IF_FAILED(find_or_load(*entry->family->members[i], &loaded));
  return TIRC_OK;
}
