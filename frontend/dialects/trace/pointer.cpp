#include "frontend/dialects/trace/pointer.h"

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

bool allows_writing(Session& session, const Value& access) {
  constexpr int kWriteBit = 2;
  if (const auto bits = access.as_int()) return (*bits & kWriteBit) != 0;
  const std::string& letters = session.to_str(access, "the kind of access");
  if (letters != "r" && letters != "w" && letters != "rw")
    session.refuse(R"(the kind of access is "r", "w" or "rw", not "{}")", letters);
  return letters != "r";
}

}  // namespace

std::shared_ptr<Pointer> point_at(Session& session, const Value& place, const Value& access,
                                  const Value& offset) {
  Builder& builder = session.kernel_builder("a pointer");
  ir::Region region = to_region(session, place, "what is pointed at");
  if (region.view.space() == ir::Space::Fragment || region.view.space() == ir::Space::Tensor)
    session.refuse("`{}` is spread over threads and has no address: use T.alloc_local",
                   region.view.name());
  if (offset.as_int() != 0) {
    if (region.origin.size() != 1 && !region.view.strides.empty())
      session.refuse("an offset needs a buffer without strides: index `{}` instead",
                     region.view.name());
    // It counts elements in row-major order, and carries from one dimension into the next.
    ir::Expr carried = to_index(session, offset, "the offset");
    for (size_t dim = region.origin.size(); dim-- > 0;) {
      const ir::Expr sum = region.origin[dim] + carried;
      region.origin[dim] = dim == 0 ? sum : sum % region.view.shape[dim];
      carried = sum / region.view.shape[dim];
    }
  }
  auto pointer = eval::make<Pointer>();
  pointer->target.view = region.view;
  for (const ir::Expr& index : region.origin)
    pointer->target.indices.push_back(builder.snapshot(index, "index"));
  pointer->may_write = allows_writing(session, access);
  return pointer;
}

ir::Expr expose_address(Session& session, const Pointer& pointer) {
  if (pointer.target.view.space() != ir::Space::Global)
    session.refuse("only an address in global memory can become a number, and `{}` is not there",
                   pointer.target.view.name());
  Builder& builder = session.kernel_builder("an address");
  builder.allow_overlaps();
  return builder.let("address", ir::reinterpret(ir::kInt64, pointer.address()));
}

}  // namespace tirc::trace
