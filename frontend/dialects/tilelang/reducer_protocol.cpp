#include "frontend/dialects/tilelang/reducer_protocol.h"

#include <algorithm>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"

namespace tirc::tilelang {
namespace {

using namespace trace;

// What has happened to a reducer since its first T.reducer_init.
struct Protocol final : eval::Object {
  std::string type_name() const override { return "reducer"; }

  bool is_use(const Location& place) const {
    return std::any_of(uses.begin(), uses.end(), [&](const Location& use) {
      return use.file == place.file && use.line == place.line && use.column == place.column;
    });
  }

  void check(const ir::Function& function) const {
    if (is_open)
      throw CompileError(
          start, fmt::format("`{}` starts here, but no T.finalize_reducer follows", storage->name));
    if (finalized_in_place) return;
    ir::visit(function.body, [&](const ir::Stmt& stmt) {
      if (stmt.as<ir::Seq>() || ir::as_call(stmt, ir::Op::DeclareReducer) ||
          is_use(stmt.location()))
        return;
      const ir::Stmt own = ir::map_bodies(stmt, [](const ir::Stmt&) { return ir::seq({}); });
      ir::rewrite_views(own, [&](const ir::View& view) {
        if (view.storage != storage) return view;
        throw CompileError(stmt.location(),
                           fmt::format("`{}` holds partial results: add to it with "
                                       "T.reducer_update, and read what T.finalize_reducer gives",
                                       storage->name));
      });
    });
  }

  ir::Storage storage;
  std::vector<Location> uses;  // By the three calls.
  Location start;
  Moment started = 0, block = 0;
  bool is_open = false, finalized_in_place = false;
};

Protocol& note_use(Session& session, const Value& value) {
  Protocol& protocol = *value.as<Protocol>();
  protocol.uses.push_back(session.location());
  return protocol;
}

Value watch(Session& session, const Bound& args) {
  const auto protocol = eval::make<Protocol>();
  protocol->storage = to_view(session, args[0], "the reducer").storage;
  session.builder().finishers.emplace_back(
      [protocol](const ir::Function& function) { protocol->check(function); });
  return protocol;
}

Value start(Session& session, const Bound& args) {
  Protocol& protocol = note_use(session, args[0]);
  if (protocol.is_open)
    session.refuse("T.finalize_reducer must come before `{}` starts again", protocol.storage->name);
  Builder& builder = session.builder();
  protocol.is_open = true;
  protocol.start = session.location();
  protocol.started = builder.now();
  protocol.block =
      std::max({builder.innermost(BlockKind::Kernel), builder.innermost(BlockKind::Branch),
                builder.innermost(BlockKind::Loop)});
  return {};
}

Value finish(Session& session, const Bound& args) {
  Protocol& protocol = note_use(session, args[0]);
  Builder& builder = session.builder();
  if (!builder.is_open(protocol.block) ||
      builder.loop_opened_between(protocol.started, builder.now()))
    session.refuse(
        "T.finalize_reducer must stand in the block of its T.reducer_init, and in no further loop");
  protocol.is_open = false;
  protocol.finalized_in_place |= session.truth(args["in_place"]);
  return {};
}

}  // namespace

void define_reducer_protocol(Vocabulary& words) {
  words.def("watch_reducer(buffer)", watch);
  words.def("start_reducer(protocol)", start);
  words.def("may_update_reducer(protocol)", [](Session& session, const Bound& args) -> Value {
    return note_use(session, args[0]).is_open;
  });
  words.def("finish_reducer(protocol, in_place)", finish);
}

}  // namespace tirc::tilelang
