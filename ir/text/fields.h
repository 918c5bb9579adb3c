// How the fields of each node appear in printed IR: the one table behind the printer and the
// reader.
//
// `describe` passes a node's fields to `field(value)`, for a positional argument, or to
// `field("name", value)`, for a keyword argument that is left out while it has its default. It
// binds every field by name, so that a new one does not compile until it is listed here. Those that
// it does not pass on have their own syntax (bodies, and the names that a statement defines) or are
// not printed (ids and locations).
#pragma once

#include <array>
#include <string_view>

#include "ir/function.h"

namespace tirc::ir::text {

// The names of the enumerators, in order.
constexpr auto names_of(Space) {
  return std::array{"global", "shared", "fragment", "local", "tensor", "warp"};
}
constexpr auto names_of(ForKind) {
  return std::array{"serial",  "unrolled", "vectorized", "virtual_thread", "block_x",
                    "block_y", "block_z",  "thread_x",   "thread_y",       "thread_z"};
}
constexpr auto names_of(WarpPolicy) { return std::array{"square", "full_row", "full_column"}; }
constexpr auto names_of(MemoryOrder) {
  return std::array{"relaxed", "acquire", "release", "acq_rel", "seq_cst"};
}
constexpr auto names_of(Phase) {
  return std::array{"source",   "blocks", "kernels", "loops", "tiles", "expanded",
                    "laid_out", "gemms",  "threads", "flat",  "split"};
}
constexpr auto names_of(ParameterRole) { return std::array{"argument", "returned", "size"}; }

// The function whose call stands for a node.
template <class Node>
inline constexpr std::string_view kCallee{};
template <>
inline constexpr std::string_view kCallee<Layout> = "layout";
template <>
inline constexpr std::string_view kCallee<View> = "view";
template <>
inline constexpr std::string_view kCallee<Load> = "load";
template <>
inline constexpr std::string_view kCallee<Address> = "address";
template <>
inline constexpr std::string_view kCallee<Allocate> = "allocate";
template <>
inline constexpr std::string_view kCallee<For> = "range";
template <>
inline constexpr std::string_view kCallee<Parallel> = "parallel";
template <>
inline constexpr std::string_view kCallee<Copy> = "copy";
template <>
inline constexpr std::string_view kCallee<Gemm> = "gemm";
template <>
inline constexpr std::string_view kCallee<Reduce> = "reduce";
template <>
inline constexpr std::string_view kCallee<Scan> = "scan";
template <>
inline constexpr std::string_view kCallee<ThreadSet> = "thread_set";
template <>
inline constexpr std::string_view kCallee<Kernel> = "kernel";
template <>
inline constexpr std::string_view kCallee<MakeTensorMap> = "make_tensor_map";
template <>
inline constexpr std::string_view kCallee<Launch> = "launch";
template <>
inline constexpr std::string_view kCallee<Block> = "block";
template <>
inline constexpr std::string_view kCallee<AllReduce> = "all_reduce";
template <>
inline constexpr std::string_view kCallee<Function> = "host";
template <>
inline constexpr std::string_view kCallee<DeviceFunction> = "device";
inline constexpr std::string_view kTensorParameter = "tensor", kScalarParameter = "scalar";

void describe(Layout& node, auto& field) {
  auto& [shape, thread, slot, swizzle] = node;
  field(shape);
  field("thread", thread);
  field("slot", slot);
  field("swizzle", swizzle);
}

void describe(StorageFields& node, auto& field) {
  auto& [name, space, type, shape, strides, location, id] = node;
  field(type);
  field(shape);
  field("space", space);
  field("strides", strides);
}

// Follows the storage's name. The defaults are those of its whole view.
void describe(View& node, auto& field) {
  auto& [storage, type, shape, strides, offset, version, declaration] = node;
  field("type", type);
  field("shape", shape);
  field("strides", strides);
  field("offset", offset);
  field("version", version);
}

// Follows the storage's fields.
void describe(Allocate& node, auto& field) {
  auto& [storage, layout, versions, self_ordered, alignment, byte_offset, compactable,
         stride_alignments] = node;
  field("versions", versions);
  field("self_ordered", self_ordered);
  field("alignment", alignment);
  field("byte_offset", byte_offset);
  field("layout", layout);
  field("compactable", compactable);
  field("stride_alignments", stride_alignments);
}

void describe(For& node, auto& field) {
  auto& [var, extent, body, loop_kind, stages] = node;
  field(extent);
  field("kind", loop_kind);
  field("stages", stages);
}

void describe(Parallel& node, auto& field) {
  auto& [vars, extents, body, layout] = node;
  field(extents);
  field("layout", layout);
}

void describe(Copy& node, auto& field) {
  auto& [source, destination, op, barrier, multicast, paired, order, layout] = node;
  field(source);
  field(destination);
  field("op", op);
  field("barrier", barrier);
  field("multicast", multicast);
  field("paired", paired);
  field("order", order);
  field("layout", layout);
}

void describe(Gemm& node, auto& field) {
  auto& [a, b, c, transpose_a, transpose_b, clear, policy, op, barrier, scales, first_k,
         scale_depths, metadata, transpose_metadata] = node;
  field(a);
  field(b);
  field(c);
  field("transpose_a", transpose_a);
  field("transpose_b", transpose_b);
  field("clear", clear);
  field("policy", policy);
  field("op", op);
  field("barrier", barrier);
  field("scales", scales);
  field("first_k", first_k);
  field("scale_depths", scale_depths);
  field("metadata", metadata);
  field("transpose_metadata", transpose_metadata);
}

void describe(Reduce& node, auto& field) {
  auto& [source, destination, dim, combine, absolute, clear] = node;
  field(source);
  field(destination);
  field("dim", dim);
  field("combine", combine);
  field("absolute", absolute);
  field("clear", clear);
}

void describe(Scan& node, auto& field) {
  auto& [source, destination, dim, combine, reverse] = node;
  field(source);
  field(destination);
  field("dim", dim);
  field("combine", combine);
  field("reverse", reverse);
}

void describe(ThreadSet& node, auto& field) {
  auto& [first, count, body] = node;
  field(first);
  field(count);
}

void describe(KernelOptions& node, auto& field) {
  auto& [min_blocks_per_sm, persistent, raster_panel, cluster, dependent_launch, cooperative,
         fixed_launch, cta_pairs, assumed_sms, resident_blocks, splits, forgoes_pairs, predicted_ns,
         plan] = node;
  field("min_blocks_per_sm", min_blocks_per_sm);
  field("persistent", persistent);
  field("raster_panel", raster_panel);
  field("cluster", cluster);
  field("dependent_launch", dependent_launch);
  field("cooperative", cooperative);
  field("fixed_launch", fixed_launch);
  field("cta_pairs", cta_pairs);
  field("assumed_sms", assumed_sms);
  field("resident_blocks", resident_blocks);
  field("splits", splits);
  field("forgoes_pairs", forgoes_pairs);
  field("predicted_ns", predicted_ns);
  field("plan", plan);
}

// A field that is a Var defines an int32.
void describe(Kernel& node, auto& field) {
  auto& [block_vars, grid, thread_vars, threads, body, options] = node;
  field("grid", grid);
  field("threads", threads);
  field("block_vars", block_vars);
  field("thread_vars", thread_vars);
  describe(options, field);
}

void describe(MakeTensorMap& node, auto& field) {
  auto& [var, view, box, swizzle_bytes, windows] = node;
  field(view);
  field("box", box);
  field("swizzle_bytes", swizzle_bytes);
  field("windows", windows);
}

void describe(Launch& node, auto& field) {
  auto& [kernel, grid, shared_bytes, args] = node;
  field(kernel);
  field("grid", grid);
  field("shared_bytes", shared_bytes);
  field("args", args);
}

void describe(Block& node, auto& field) {
  auto& [name, spatial, reduced, ordered, windows, body] = node;
  field(name);
  field("spatial", spatial);
  field("reduced", reduced);
  field("ordered", ordered);
  field("windows", windows);
}

void describe(AllReduce& node, auto& field) {
  auto& [threads, values, others, body] = node;
  field("threads", threads);
  field("values", values);
  field("others", others);
}

// Follows the tensor's fields or the scalar's type. Here and in functions, the default of `name` is
// the identifier printed.
void describe(Parameter& node, auto& field) {
  auto& [name, role, tensor, scalar, safe_value, may_alias, declared_type, apart_from, in_place_of,
         may_start_at, in_order_with, used, written, alignment] = node;
  field("name", name);
  field("role", role);
  field("safe_value", safe_value);
  field("may_alias", may_alias);
  field("declared_type", declared_type);
  field("apart_from", apart_from);
  field("in_place_of", in_place_of);
  field("may_start_at", may_start_at);
  field("in_order_with", in_order_with);
  field("used", used);
  field("written", written);
  field("alignment", alignment);
}

void describe(Function& node, auto& field) {
  auto& [name, parameters, body, options, location, phase] = node;
  auto& [fast_math, guard_bounds, assumed_sms, cuda_source, contained_functions, block_wide_sync,
         cuda_flags, flush_denormals, fuse_multiply_add] = options;
  field("name", name);
  field("fast_math", fast_math);
  field("guard_bounds", guard_bounds);
  field("assumed_sms", assumed_sms);
  field("cuda_source", cuda_source);
  field("contained_functions", contained_functions);
  field("block_wide_sync", block_wide_sync);
  field("cuda_flags", cuda_flags);
  field("flush_denormals", flush_denormals);
  field("fuse_multiply_add", fuse_multiply_add);
  field("phase", phase);
}

void describe(DeviceFunction& node, auto& field) {
  auto& [name, parameters, block_vars, thread_var, threads, body, options, location] = node;
  field("name", name);
  field("threads", threads);
  field("block_vars", block_vars);
  field("thread_var", thread_var);
  describe(options, field);
}

}  // namespace tirc::ir::text
