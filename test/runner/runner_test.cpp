#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "ir/builder.h"
#include "runner/elements.h"
#include "runner/npy.h"
#include "runner/sizes.h"
#include "runner/tensors.h"

namespace tirc::runner {
namespace {

constexpr ir::Type kE4M3{ir::Scalar::Float8E4M3}, kE5M2{ir::Scalar::Float8E5M2};

std::string npy(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

std::string header(std::string_view descr, std::string_view shape,
                   std::string_view order = "False") {
  return fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, order, shape);
}

TEST(Npy, ReordersElementsAndBytes) {
  const Array array = parse_npy(npy(header("'>u2'", "(2, 3)", "True"), "AaDdBbEeCcFf"), "x");
  EXPECT_EQ(array.type.name(), "uint16");
  EXPECT_EQ(array.shape, (Extents{2, 3}));
  EXPECT_EQ(array.bytes, "aAbBcCdDeEfF");
  EXPECT_EQ(parse_npy(format_npy(array), "x").bytes, array.bytes);
}

TEST(Npy, SaysWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "is not a .npy file"},
      {"PK\3\4", ".npz archive"},
      {"\x93NUMPY\x09\x01", "version 9.1"},
      {npy(header("'<c8'", "()"), "12345678"), "'<c8'"},
      {npy(header("[('a', '<i4')]", "()"), "1234"), "records"},
      {npy(header("'<f4'", "(2,)"), "1234"), "cut short"},
      {npy(header("'<f4'", "(4294967296, 4294967296)"), ""), "cut short"},
      {npy(header("'<f4'", "(-1,)"), ""), "damaged"},
      {npy("{'descr': '<f4'}", ""), "damaged"},
  };
  for (const auto& [file, wanted] : cases) {
    try {
      parse_npy(file, "x");
      ADD_FAILURE() << wanted;
    } catch (const CompileError& error) {
      EXPECT_NE(error.diagnostic.message.find(wanted), std::string::npos) << error.what();
    }
  }
}

TEST(Npy, EveryTruncationIsRefused) {
  const std::string file = npy(header("'<i2'", "(2,)"), "abcd");
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(parse_npy(file.substr(0, size), "x"), CompileError) << size;
}

uint32_t narrow(ir::Type type, float value) {
  const std::string bytes =
      from_file_elements(type, {reinterpret_cast<char*>(&value), sizeof value});
  uint32_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

float widen(ir::Type type, uint32_t bits) {
  const std::string bytes =
      to_file_elements(type, {reinterpret_cast<char*>(&bits), static_cast<size_t>(type.bytes())});
  float value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

TEST(Elements, RoundToNearestEven) {
  const std::tuple<ir::Type, float, uint32_t> cases[] = {
      {ir::kBFloat16, 1.00390625, 0x3f80},
      {ir::kBFloat16, 1.01171875, 0x3f82},
      {ir::kBFloat16, 3.4e38, 0x7f80},
      {ir::kBFloat16, -0.0, 0x8000},
      {kE4M3, 448, 0x7e},
      {kE4M3, 464, 0x7e},
      {kE4M3, 465, 0x7f},
      {kE4M3, 0x1p-10, 0x00},
      {kE4M3, -0x1.8p-9, 0x82},
      {kE5M2, 57344, 0x7b},
      {kE5M2, 61440, 0x7c},
      {kE5M2, 1, 0x3c},
  };
  for (const auto& [type, value, bits] : cases)
    EXPECT_EQ(narrow(type, value), bits) << type.name() << " " << value;
}

TEST(Elements, EveryNumberSurvivesAFile) {
  for (const auto& [type, nans] : {std::pair{ir::kBFloat16, 254}, {kE4M3, 2}, {kE5M2, 6}}) {
    int seen = 0;
    for (uint32_t bits = 0; bits < 1U << type.bits(); ++bits) {
      const float value = widen(type, bits);
      seen += std::isnan(value);
      ASSERT_TRUE(std::isnan(value) || narrow(type, value) == bits) << type.name() << " " << bits;
    }
    EXPECT_EQ(seen, nans) << type.name();
  }
}

const ir::Var kM("m", ir::kInt32), kN("n", ir::kInt32);

ir::Expr number(int64_t value) { return {ir::kInt32, ir::IntImm{value}}; }

TEST(Sizes, SolvesWhatTheShapesFix) {
  using Value = std::optional<int64_t>;
  const std::tuple<std::vector<Equation>, Value, Value> cases[] = {
      {{{kM + kN, 12}, {kM, 5}}, 5, 7},
      {{{kM + kN, 12}, {kM - kN, 2}}, 7, 5},
      {{{kM * kN, 12}, {kM * number(2) + number(1), 7}}, 3, 4},
      {{{kM + kN, 12}}, {}, {}},
      {{{kM * kM, 16}, {kN, 0}}, {}, 0},
      {{{kM, 3}, {kM, 4}}, 3, {}},
  };
  for (const auto& [equations, m, n] : cases) {
    Sizes sizes;
    sizes.solve(equations);
    EXPECT_EQ(sizes.evaluate(kM), m);
    EXPECT_EQ(sizes.evaluate(kN), n);
  }
}

TEST(Arguments, AnOpenStrideIsDenseAndAFixedOneIsKept) {
  const auto tensor = [](const char* name, const ir::Expr& stride) {
    return ir::Parameter{
        .name = name,
        .tensor = std::make_shared<ir::StorageFields>(ir::StorageFields{
            name, ir::Space::Global, ir::kInt32, {kM, number(3)}, {stride, number(1)}})};
  };
  const Arguments arguments = prepare_arguments({tensor("A", kN),
                                                 tensor("B", number(8)),
                                                 {"m", ir::ParameterRole::Size, {}, kM},
                                                 {"n", ir::ParameterRole::Size, {}, kN}},
                                                {{"m", "2"}}, {{"B", "b.npy"}}, 0);
  EXPECT_EQ(arguments.values[3].integer, 3);
  EXPECT_TRUE(arguments.tensors[0].initialized);
  EXPECT_FALSE(arguments.tensors[1].initialized);
  EXPECT_EQ(arguments.tensors[1].bytes.size(), (8 + 3) * sizeof(int32_t));
  EXPECT_EQ(to_array(arguments.tensors[1]).bytes, std::string(6 * sizeof(int32_t), '\xcd'));
}

}  // namespace
}  // namespace tirc::runner
