// T.attr, and which attributes and annotations are only hints.
#include <algorithm>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/launches.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "frontend/eval/objects.h"
#include "ir/asynchronous.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::ForKind;
using ir::Op;
using ir::Stmt;

// How the keys start that would change what runs, where data lies, or the shape of a launch.
constexpr std::string_view kMeaningful[] = {
    "pragma_import_", "pragma_debug_skip_region", "buffer_bind_scope", "storage_scope",
    "realize_scope",  "layout_transforms",        "cluster_dims",      "tirx.cluster",
};

// Without cp.async the copies are plain ones, which need no groups.
void apply_asynchronous(Session& session, const std::string& key, const Value& value) {
  if (!session.target.has(Feature::AsyncCopy)) return;
  Script& script = Script::of(session);
  if (key == "async_scope") {
    script.enclose_rest(ir::with_asynchronous_copies);
  } else if (key == "async_wait_inflight_count") {
    const Expr count = script.simplify(to_index(session, value, "the number of groups"));
    script.perform(Op::CpAsyncWait,
                   {ir::int32(std::max<int64_t>(ir::as_int(count).value_or(0), 0))});
  } else if (to_constant(session, value, "the queue") != 0) {
    session.refuse("the GPU has one queue of asynchronous copies, number 0");
  } else if (key == "async_commit_queue_scope") {
    script.enclose_rest([location = session.location()](const Stmt& body) {
      return ir::seq({body, ir::perform(location, Op::CpAsyncCommit)});
    });
  }
}

void apply_attribute(Session& session, const Value& node, const std::string& key,
                     const Value& value) {
  Script& script = Script::of(session, "T.attr");
  if (key == "thread_extent" || key == "virtual_thread") {
    launch_thread(session, node, value);
  } else if (key == "tirx.device_entry") {
    open_device_entry(session);
  } else if (key == "reduce_scope") {
    script.reducer = node;
  } else if (key == "pragma_auto_unroll_max_step") {
    script.enclose_rest([steps = to_constant(session, value, "the number of steps")](
                            const Stmt& body) { return unroll_short_loops(body, steps); });
  } else if (key.starts_with("async_")) {
    apply_asynchronous(session, key, value);
  } else if ((key == "target" || key == "device_scope") && !script.in_kernel()) {
    script.bind_rest(ir::Var("device", ir::kInt32), ir::int32(1), ForKind::VirtualThread);
  } else {
    check_hint(session, key, value);
  }
}

Value make_attribute(Session& session, const Bound& args) {
  return enclosure(session, [node = args["node"], key = args["attr_key"],
                             value = args["value"]](Session& inside) {
    if (const auto* table = node.as<eval::Dict>(); table && key.is_none())
      for (const auto& [name, setting] : table->entries())
        apply_attribute(inside, {}, inside.to_str(name, "an attribute's name"), setting);
    else
      apply_attribute(inside, node, inside.to_str(key, "an attribute's name"), value);
    return Value();
  });
}

}  // namespace

void check_hint(Session& session, const std::string& key, const Value& value) {
  if (key == "pragma_import_c" && session.tracing) return tilelang::import_source(session, value);
  for (const std::string_view start : kMeaningful)
    if (key.starts_with(start)) session.refuse("the attribute \"{}\" is not supported", key);
}

void check_hints(Session& session, const Value& hints) {
  if (hints.is_none()) return;
  const auto* table = hints.as<eval::Dict>();
  if (!table) session.wrong_type(hints, "the attributes", "a dict");
  for (const auto& entry : table->entries())
    check_hint(session, session.to_str(entry.first, "an attribute's name"), entry.second);
}

void define_attributes(Vocabulary& words) {
  words.def("T.attr(node, attr_key=None, value=None)", make_attribute);
}

}  // namespace tirc::tvmscript
