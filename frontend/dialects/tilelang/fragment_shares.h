// Gives CUDA C the registers that a thread holds of a fragment, in the order of the author's
// layout.
//
//   f(F.data)   ->   for i, j in parallel(layout of F): share[index(i, j)] = F[i, j]
//                    f(share)
//                    for i, j in parallel(layout of F): F[i, j] = share[index(i, j)]
//
// Each thread moves only its own elements, so nothing is left of the loops once they are unrolled.
#pragma once

#include "frontend/dialects/tilelang/layouts.h"

namespace tirc::tilelang {

class FragmentShare {
 public:
  // Emits the first loop. Refuses a fragment that has no such layout.
  FragmentShare(trace::Session& session, const ir::View& fragment);
  const eval::Value& array() const { return array_; }
  void write_back() const { move(false); }

 private:
  void move(bool to_array) const;

  trace::Session& session_;
  ir::View fragment_;
  IndexMap map_;
  eval::Value array_;
};

}  // namespace tirc::tilelang
