// Issues loads in batches, ahead of the stores between them. ptxas cannot tell one tensor or shared
// buffer from another, so it would wait for each load before it issued the next:
//
//   Y[t] = X[t] * 2                       ahead = X[t + 128]
//   Y[t + 128] = X[t + 128] * 2    ->     Y[t] = X[t] * 2
//                                         Y[t + 128] = ahead * 2
//
// A batch starts at a statement that loads, and ends at a fence, or when it holds as many bytes as
// the kernel can spare registers for. A tensor that nothing changes while the kernel runs is also
// read ahead of the block's barriers, shuffles and atomics on shared memory.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/tiles/straight_line.h"

namespace tirc::passes {
namespace {

// Bounds the work for each load, and how long its value waits in a register.
constexpr size_t kLongestBatch = 512;

bool writes_only_shared_memory(const Stmt& stmt) {
  const Call* effect = stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value.as<Call>() : nullptr;
  return effect && std::ranges::none_of(effect->args, has_effect) &&
         (effect->op == Op::CpAsync ||
          (info(effect->op).traits.atomic && !touches(stmt, Space::Global)));
}

// Whether its only effects are meetings of the block's threads, or atomics and copies that write
// its shared memory.
bool only_meets(const Stmt& stmt) {
  constexpr Op kMeetings[] = {Op::NamedBarrier, Op::SyncWarp,  Op::ShuffleIndex,
                              Op::ShuffleXor,   Op::ShuffleUp, Op::ShuffleDown};
  if (const auto* branch = stmt.as<If>())
    return !branch->else_body && !has_effect(branch->condition) &&
           std::ranges::all_of(statements(branch->then_body), writes_only_shared_memory);
  if (writes_only_shared_memory(stmt)) return true;
  return (stmt.as<Evaluate>() || stmt.as<Let>() || stmt.as<Store>()) &&
         !calls(stmt, [&](const OpInfo& row) {
           return row.traits.has_effect && std::ranges::count(kMeetings, row.op) == 0;
         });
}

class LoadHoister {
 public:
  // Loads from `space` are moved; `constant` are the storages that never change.
  LoadHoister(Site& site, int lookahead, Space space, const IdSet& constant)
      : site_(site), lookahead_(lookahead), space_(space), constant_(constant) {}

  void add(const Stmt& original) {
    Stmt stmt = original;
    if (is_fence(stmt)) {
      if (batch_.empty() || constant_.empty() || !only_meets(stmt)) {
        end_batch();
        return done_.push_back(stmt);
      }
      has_met_ = is_held_up_ = true;
    } else {
      const int bytes = make_room_for(stmt);
      if (batch_.empty() && bytes == 0) return done_.push_back(stmt);
      bytes_ += bytes;
      stmt = map_loads(original, [&](const Expr& loaded, const Expr& guard) {
        return is_ours(loaded) ? hoist(loaded, guard, original) : Expr();
      });
    }
    batch_.push_back(stmt);
    if (const auto* let = stmt.as<Let>()) defined_.insert(let->var.id());
    for (const Slice& write : writes_of(stmt)) {
      written_.push_back(write);
      // Past other statements, ptxas moves a load by itself, as far as a shared one needs.
      is_held_up_ |=
          write.base && (write.view.space() == Space::Shared || write.view.space() == space_);
    }
  }

  Stmt finish() {
    end_batch();
    return seq(done_);
  }

 private:
  bool is_ours(const Expr& loaded) const { return loaded.as<Load>()->view.space() == space_; }

  bool may_cross_meetings(const Slices& reads) const {
    return std::ranges::all_of(reads, [&](const Slice& read) {
      return !read.is_in_memory() || constant_.contains(read.view.storage->id);
    });
  }

  // Ends the batch if the statement's loads cannot join it. Gives the bytes of their registers.
  int make_room_for(const Stmt& stmt) {
    int bytes = 0;
    bool is_barred = false;
    map_loads(stmt, [&](const Expr& loaded, const Expr&) {
      if (!is_ours(loaded)) return Expr();
      bytes += std::max(loaded.type().bytes(), 4);
      is_barred |= has_met_ && !may_cross_meetings(reads_of(loaded));
      return Expr();
    });
    if (is_barred || batch_.size() > kLongestBatch || (bytes > 0 && bytes_ + bytes > lookahead_))
      end_batch();
    return bytes;
  }

  Expr hoist(const Expr& loaded, const Expr& guard, const Stmt& owner) {
    if (!is_held_up_) return {};
    const Expr value = load_or_zero(guard, loaded);
    const Slices reads = reads_of(value);
    if (uses_any(value, defined_) || may_overlap(reads, written_, site_) ||
        (has_met_ && !may_cross_meetings(reads)))
      return {};
    Var ahead(loaded.as<Load>()->view.name() + "_ahead", value.type());
    done_.push_back(owner.with(Let{ahead, value}));
    return ahead;
  }

  void end_batch() {
    done_.insert(done_.end(), batch_.begin(), batch_.end());
    batch_.clear();
    defined_.clear();
    written_.clear();
    bytes_ = 0;
    has_met_ = is_held_up_ = false;
  }

  Site& site_;
  const int lookahead_;
  const Space space_;
  const IdSet& constant_;
  Stmts done_;  // Ends with the loads that were taken out of `batch_`.
  Stmts batch_;
  int bytes_ = 0;
  IdSet defined_;
  Slices written_;
  bool has_met_ = false, is_held_up_ = false;
};

}  // namespace

void hoist_loads(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const Effects effects = effects_of(kernel, site.function());
    // A store by TMA names its tensor only through a map.
    IdSet mapped;
    visit(kernel, [&](const Stmt& stmt) {
      if (const auto* map = stmt.as<MakeTensorMap>()) mapped.insert(map->view.storage->id);
    });
    Effects stores = effects;
    if (calls(kernel, [](const OpInfo& row) { return is_tma_store(row.op); }))
      for (const Parameter& each : site.function().parameters)
        if (each.tensor && mapped.contains(each.tensor->id))
          stores.writes[each.tensor->id] = each.tensor;
    IdSet constant;
    for (const auto& [id, storage] : effects.reads)
      if (storage->space == Space::Global && !mapped.contains(id) &&
          !may_change(stores, storage, site.function()))
        constant.insert(id);
    const int lookahead = lookahead_bytes(kernel);
    const Stmt global = rewrite_bodies(
        kernel, site, [&] { return LoadHoister(site, lookahead, Space::Global, constant); });
    const IdSet none;
    return rewrite_bodies(global, site,
                          [&] { return LoadHoister(site, lookahead, Space::Shared, none); });
  });
}

}  // namespace tirc::passes
