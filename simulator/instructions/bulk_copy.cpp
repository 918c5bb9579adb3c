// cp.async.bulk and cp.reduce.async.bulk: the TMA unit's copies of a range or of a tensor's box.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "simulator/checks/reports.h"
#include "simulator/instructions/atomic.h"
#include "simulator/instructions/decoder.h"
#include "simulator/instructions/mbarrier.h"
#include "simulator/machine/tensor_map.h"

namespace tirc::simulator {
namespace {

constexpr uint64_t kPieceBytes = 16;
constexpr uint64_t kBoxAlignment = 128;
constexpr uint16_t kNanFill = 0x7ff7;

// In the order of CUtensorMapDataType.
constexpr std::string_view kElementTypes[] = {"u8",  "u16", "u32",  "s32", "u64", "s64", "f16",
                                              "f32", "f64", "bf16", "f32", "f32", "f32"};
constexpr uint8_t kFirstTf32Type = 11;

struct BulkCopy {
  bool is_load = false;  // Into `near`, and counted by an mbarrier.
  bool is_tensor = false;
  bool is_for_pair = false;  // The mbarrier may be in the other block of a pair.
  Address near;              // In shared memory.
  Address far;               // The other end, or the tensor map.
  std::vector<Operand> coordinates;
  std::vector<Operand> tap;  // Of an im2col load: the offsets within each window.
  Operand bytes;
  Address mbarrier;
  std::optional<Operand> multicast;
  std::optional<Reduction> reduction;
  Type type;
};

// Sixteen bytes of a copy.
struct Piece {
  uint64_t near = 0;  // From the start of the shared range, before any swizzle.
  uint64_t far = 0;
  uint64_t inside = kPieceBytes;  // How many of them are in the tensor.
};

// One thread's copy.
class Transfer {
 public:
  Transfer(const BulkCopy& copy, Warp& warp, int lane)
      : copy_(copy),
        warp_(warp),
        lane_(lane),
        near_(address_of(warp, copy.near, lane)),
        far_space_(copy.far.space),
        type_(copy.type) {
    if (copy.is_tensor) {
      read_tensor_map();
      split_box();
    } else {
      split_range();
    }
  }

  void run() {
    if (!copy_.is_load) return store_all();
    const uint64_t mbarrier = address_of(warp_, copy_.mbarrier, lane_);
    if (!copy_.multicast) return load_all(near_, mbarrier);
    const Lanes ranks = warp_.defined(*copy_.multicast, lane_) & low_mask(16);
    for (const uint64_t rank : EachLane{ranks}) {
      load_all(in_block(near_, rank), in_block(mbarrier, rank));
    }
  }

 private:
  void read_tensor_map() {
    const Span span = resolve(warp_, lane_,
                              {copy_.far.space, address_of(warp_, copy_.far, lane_),
                               TIRC_TENSOR_MAP_BYTES, TIRC_TENSOR_MAP_ALIGNMENT});
    std::memcpy(&map_, span.data, sizeof map_);
    if (span.space != Space::Global || map_.magic != TensorMap::kMagic) {
      fail_invalid(warp_, lane_, "names no tensor map in a parameter or in global memory");
    }
    if (map_.rank != copy_.coordinates.size()) {
      fail_invalid(warp_, lane_, fmt::format("has the wrong rank for a map of rank {}", map_.rank));
    }
    if ((map_.pixels != 0) == copy_.tap.empty()) {
      fail_invalid(warp_, lane_, "and its tensor map disagree on whether the mode is im2col");
    }
    far_space_ = Space::Global;
    type_ = type_named(kElementTypes[map_.data_type]);
  }

  void split_range() {
    const uint64_t far = address_of(warp_, copy_.far, lane_);
    const uint64_t bytes = warp_.defined(copy_.bytes, lane_);
    resolve(warp_, lane_, {Space::Shared, near_, bytes, kPieceBytes});
    if (bytes % kPieceBytes != 0 || far % kPieceBytes != 0) {
      fail(warp_, Fault::Misaligned,
           fmt::format("misaligned bulk copy by {}: its size and addresses must be multiples of 16",
                       describe_thread(warp_, lane_)));
    }
    for (uint64_t at = 0; at < bytes; at += kPieceBytes) pieces_.push_back({at, far + at});
  }

  std::vector<int64_t> read_corner() const {
    std::vector<int64_t> corner;
    for (const Operand& coordinate : copy_.coordinates) {
      corner.push_back(sign_extend(warp_.defined(coordinate, lane_, "an address"), 32));
      if (corner.back() < 0 && !copy_.is_load) {
        fail_invalid(warp_, lane_, "starts a TMA store at a negative coordinate");
      }
    }
    if (corner[0] * map_.strides[0] % static_cast<int64_t>(kPieceBytes) != 0) {
      fail(warp_, Fault::Misaligned,
           fmt::format("misaligned TMA box: {} starts it {} bytes into a row, not a multiple of 16",
                       describe_thread(warp_, lane_), corner[0] * map_.strides[0]));
    }
    return corner;
  }

  void split_box() {
    resolve(warp_, lane_, {Space::Shared, near_, 1, kBoxAlignment, false});
    const std::vector<int64_t> corner = read_corner();
    if (map_.pixels != 0) return split_windows(corner);
    const auto steps = [&](int axis) {
      return round_up(map_.box[axis], map_.element_strides[axis]) / map_.element_strides[axis];
    };
    uint64_t rows = 1;
    for (int axis = 1; axis < map_.rank; ++axis) rows *= steps(axis);
    std::vector<int64_t> first = corner;
    for (uint64_t row = 0; row < rows; ++row) {
      uint64_t rest = row;
      for (int axis = 1; axis < map_.rank; rest /= steps(axis++)) {
        first[axis] = corner[axis] + rest % steps(axis) * map_.element_strides[axis];
      }
      split_row(row, first);
    }
  }

  // The window moves along a row of the image, then down, and then on to the next image.
  void split_windows(std::vector<int64_t> window) {
    const int images = map_.rank - 1;
    const auto end = [&](int axis) { return map_.extents[axis] + map_.upper_corner; };
    for (int axis = 1; axis < images; ++axis) {
      if (window[axis] < map_.lower_corner || window[axis] >= end(axis)) {
        fail_invalid(warp_, lane_, "starts an im2col load outside the corners of its map");
      }
    }
    for (uint64_t row = 0; row < map_.pixels; ++row) {
      std::vector<int64_t> first = window;
      for (int axis = 1; axis < images; ++axis) {
        first[axis] += warp_.defined(copy_.tap[axis - 1], lane_, "an address") & low_mask(16);
      }
      split_row(row, first);
      int axis = 1;
      while (axis < images && (window[axis] += map_.element_strides[axis]) >= end(axis)) {
        window[axis++] = map_.lower_corner;  // NOLINT(bugprone-signed-char-misuse): it is a number.
      }
      if (axis == images) ++window[images];
    }
  }

  void split_row(uint64_t row, const std::vector<int64_t>& first) {
    const uint64_t row_bytes = map_.box[0] * map_.strides[0];
    const uint64_t pitch = std::max<uint64_t>(row_bytes, map_.swizzle_bytes);
    uint64_t start = map_.address;
    bool is_inside = true;
    for (int axis = 1; axis < map_.rank; ++axis) {
      is_inside &= first[axis] >= 0 && first[axis] < map_.extents[axis];
      start += first[axis] * map_.strides[axis];
    }
    const int64_t end = is_inside ? map_.extents[0] * map_.strides[0] : 0;
    for (uint64_t at = 0; at < row_bytes; at += kPieceBytes) {
      const int64_t offset = first[0] * map_.strides[0] + at;
      const uint64_t count = offset < 0 ? 0 : std::clamp<int64_t>(end - offset, 0, kPieceBytes);
      pieces_.push_back({row * pitch + at, start + offset, count});
    }
  }

  Span near_span(uint64_t base, const Piece& piece) const {
    const uint64_t address = swizzle(base + piece.near, copy_.is_tensor ? map_.swizzle_bytes : 16);
    return resolve(warp_, lane_, {Space::Shared, address, kPieceBytes});
  }

  Span far_span(const Piece& piece, uint64_t bytes) const {
    return resolve(warp_, lane_, {far_space_, piece.far, bytes});
  }

  void write(const Accessor& accessor, const Span& span, const Packet& packet) const {
    if (copy_.reduction) {
      update(accessor, span, *copy_.reduction, type_, packet);
    } else {
      store(accessor, span, packet);
    }
  }

  Packet load_piece(const Accessor& accessor, const Piece& piece) const {
    Packet packet = piece.inside ? load(accessor, far_span(piece, piece.inside)) : Packet{};
    for (uint64_t at = 0; map_.data_type >= kFirstTf32Type && at < piece.inside; at += 4) {
      const double value = decode_float(packet.bits_at(at, 4), type_);
      packet.put(at, 4, encode_float(value, type_named("tf32")), packet.undefined_at(at, 4));
    }
    for (uint64_t at = piece.inside; map_.fills_with_nan && at < kPieceBytes; at += 2) {
      packet.put(at, 2, kNanFill, 0);
    }
    return packet;
  }

  uint32_t rank_of(uint64_t address) const {
    return resolve(warp_, lane_, {Space::Shared, address, 1, 1, false}).block->rank;
  }

  void load_all(uint64_t base, uint64_t mbarrier_address) {
    if ((rank_of(base) ^ rank_of(mbarrier_address)) > (copy_.is_for_pair ? 1 : 0)) {
      fail_invalid(warp_, lane_, "copies to one block and names the mbarrier of another");
    }
    Mbarrier& mbarrier = find_mbarrier(warp_, only(lane_), Space::Shared, mbarrier_address);
    const Accessor accessor{warp_, only(lane_), Agent::BulkLoad, mbarrier.track, warp_.grid.now};
    for (const Piece& piece : pieces_) {
      write(accessor, near_span(base, piece), load_piece(accessor, piece));
    }
    complete_bytes_later(accessor, mbarrier, pieces_.size() * kPieceBytes);
  }

  void store_all() {
    const Accessor reader = stream_accessor(warp_, lane_, Agent::BulkStore, warp_.bulk_reads);
    const Accessor writer = stream_accessor(warp_, lane_, Agent::BulkStore, warp_.bulk_writes);
    warp_.cluster.signals.on_store(warp_, lane_);
    for (const Piece& piece : pieces_) {
      if (piece.inside == 0) continue;
      // Like the GPU's, a store is clipped to whole pieces, and so may pass the end of a row.
      const Packet packet = load(reader, near_span(near_, piece));
      write(writer, far_span(piece, kPieceBytes), packet);
    }
  }

  const BulkCopy& copy_;
  Warp& warp_;
  int lane_;
  uint64_t near_;
  Space far_space_;
  Type type_;
  TensorMap map_;
  std::vector<Piece> pieces_;
};

}  // namespace

Action decode_bulk_copy(Decoder& decoder) {
  BulkCopy copy{.is_load = decoder.take("mbarrier::complete_tx::bytes"),
                .is_tensor = decoder.take("tensor"),
                .is_for_pair = decoder.take_any({"cta_group::1", "cta_group::2"}) == 1};
  decoder.ignore_cache_hints();
  const bool is_im2col = decoder.take_any({"tile", "im2col"}) == 1;
  decoder.take("noftz");
  decoder.take_any({"1d", "2d", "3d", "4d", "5d"});
  const bool is_global = decoder.take("global");
  if (decoder.take("prefetch") && decoder.take("L2")) return do_nothing();
  if (!copy.is_load) decoder.take_one({"bulk_group"});
  decoder.take_space();
  if (!is_global) decoder.take_space();
  if (decoder.take("reduce")) {
    copy.reduction = take_reduction(decoder);
    if (!copy.is_tensor) copy.type = decoder.take_type();
  }
  const size_t far = copy.is_load ? 1 : 0;
  copy.near = decoder.address(1 - far, Space::Shared);
  copy.far = decoder.address(far, is_global ? Space::Generic : Space::Shared);
  size_t next = 2;
  if (copy.is_tensor) {
    for (const Term& item : decoder.term(far).items.back().items) {
      copy.coordinates.push_back(decoder.source(item));
    }
  } else {
    copy.bytes = decoder.source(next++);
  }
  if (copy.is_load) copy.mbarrier = decoder.address(next++, Space::Shared);
  if (is_im2col) {
    decoder.require(copy.is_load, "it knows im2col only for loads");
    for (const Term& item : decoder.term(next++).items) copy.tap.push_back(decoder.source(item));
    decoder.require(copy.tap.size() + 2 == copy.coordinates.size(), "it has the wrong offsets");
  }
  if (decoder.take("multicast::cluster")) copy.multicast = decoder.source(next);
  decoder.require(!(copy.multicast && copy.is_for_pair), "it knows no multicast for pairs");
  if (copy.is_for_pair) decoder.instruction.stays_in_block = false;
  return [copy](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) Transfer(copy, warp, lane).run();
  };
}

}  // namespace tirc::simulator
