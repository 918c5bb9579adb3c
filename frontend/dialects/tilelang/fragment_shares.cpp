#include "frontend/dialects/tilelang/fragment_shares.h"

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {

using namespace trace;

FragmentShare::FragmentShare(Session& session, const ir::View& fragment)
    : session_(session), fragment_(fragment) {
  Builder& builder = tile_builder(session, "a call with a fragment");
  const auto layout = builder.tensor_layouts.find(fragment.storage->id);
  if (layout == builder.tensor_layouts.end() || !ir::is_whole(fragment) ||
      layout->second.as<LayoutObject>()->indices.empty() ||
      builder.layouts.at(fragment.storage->id).is_replicated())
    session.refuse(
        "`{}` is spread over threads and has no address: use T.alloc_local, or first annotate it "
        "with a T.Fragment that gives each element one thread and an index",
        fragment.name());
  map_ = *layout->second.as<LayoutObject>();
  const auto array = make_buffer({fragment.name() + "_share",
                                  ir::Space::Local,
                                  fragment.type,
                                  mapped_shape(session, map_),
                                  {},
                                  session.location()});
  builder.allocate({array->view.storage});
  array_ = array;
  move(true);
}

void FragmentShare::move(bool to_array) const {
  Builder& builder = session_.builder();
  Loop loop;
  loop.is_parallel = true;
  loop.layout = builder.layouts.at(fragment_.storage->id);
  for (const ir::Expr& extent : fragment_.shape)
    loop.axes.push_back(to_axis(session_, wrap(session_, extent)));
  trace_loop(session_, loop, {}, [&](const ir::Exprs& element) {
    const ir::View& array = array_.as<Buffer>()->view;
    const ir::Exprs slot = map_.apply(element);
    const int lanes = array.type.lanes;
    builder.emit(to_array ? ir::Store{array, slot, ir::load(fragment_, element, lanes)}
                          : ir::Store{fragment_, element, ir::load(array, slot, lanes)});
  });
}

}  // namespace tirc::tilelang
