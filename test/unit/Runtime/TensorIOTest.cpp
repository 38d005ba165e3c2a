//===- TensorIOTest.cpp - Tensor files ------------------------------------===//

#include "BackendTest.h"
#include "ScratchFolder.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/TensorIO.h"
#include "shardfit/Support/Files.h"

#include <fstream>

using namespace shardfit;
using namespace shardfit::runtime;
using namespace shardfit::runtime::test;
using enum ElementType;
using testing::HasSubstr;

static std::string sample(const std::string &name) {
  return SHARDFIT_TEST_INPUTS "/" + name;
}

static std::string npy(const std::string &header,
                       const std::string &data = "") {
  return concat("\x93NUMPY\1", '\0', static_cast<char>(header.size()), '\0',
                header, data);
}

static std::string safetensors(const std::string &header,
                               const std::string &data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header +
         data;
}

namespace {
class TensorIOTest : public testing::Test {
protected:
  Result<TensorList> readBytes(const std::string &bytes) {
    std::ofstream(folder / "file", std::ios::binary) << bytes;
    return readTensors(folder / "file");
  }

  std::string errorOf(const std::string &bytes) {
    Result<TensorList> tensors = readBytes(bytes);
    return tensors ? "" : tensors.error().message;
  }

  ScratchFolder folder;
};
} // namespace

TEST_F(TensorIOTest, ReadsWhatNumPyWrites) {
  TensorList expected = {
      countingTensor({2, 3, 4}),     countingTensor({2, 3, 4}),
      tensorOf(C64, {1}, {1, 2}),    tensorOf(BF16, {2}, {1.5, -2}),
      tensorOf(I1, {2}, {1, 0}),     tensorOf(F64, {}, {0.25}),
      HostTensor::zeros(F16, {0, 3})};
  while (expected.size() < 12)
    expected.push_back(
        countingTensor({}, static_cast<int32_t>(expected.size())));
  EXPECT_EQ(unwrap(readTensors(sample("stored.npz"))), expected);
  EXPECT_EQ(unwrap(readTensors(sample("deflated.npz"))), expected);
}

TEST_F(TensorIOTest, ReadsBackEveryTypeInEveryFormat) {
  TensorList tensors;
  for (int type = 0; type <= static_cast<int>(C64); ++type)
    tensors.push_back(tensorOf(static_cast<ElementType>(type), {2, 1}, {1, 0}));
  tensors.push_back(countingTensor({}, 4));
  tensors.push_back(countingTensor({0}));
  for (const auto &[name, list] :
       std::vector<std::pair<std::string, TensorList>>{
           {"all.npz", tensors},
           {"all.safetensors", tensors},
           {"one.npy", {tensorOf(C128, {1}, {1, 2})}},
           {"none.npz", {}},
           {"none.safetensors", {}}}) {
    unwrap(writeTensors(folder / name, list));
    EXPECT_EQ(unwrap(readTensors(folder / name)), list) << name;
  }
}

TEST_F(TensorIOTest, KeepsAnOlderFileIfTheFormatIsWrong) {
  TensorList one = {countingTensor({2})};
  unwrap(writeTensors(folder / "out.npy", one));
  EXPECT_FALSE(writeTensors(folder / "out.npy", {one[0], one[0]}));
  EXPECT_EQ(unwrap(readTensors(folder / "out.npy")), one);
  EXPECT_FALSE(
      writeTensors(folder / "out.safetensors", {HostTensor::zeros(C128, {1})}));
}

TEST_F(TensorIOTest, RefusesEveryCutOffFile) {
  for (const char *name : {"a.npz", "a.npy", "a.safetensors"}) {
    unwrap(writeTensors(folder / name, {countingTensor({3})}));
    std::string bytes = unwrap(readFile(folder / name));
    for (size_t size = 0; size < bytes.size(); ++size)
      EXPECT_FALSE(readBytes(bytes.substr(0, size))) << name << " " << size;
  }
}

TEST_F(TensorIOTest, NeverReadsWrongValuesFromADamagedArchive) {
  std::string bytes = unwrap(readFile(sample("deflated.npz")));
  TensorList intact = unwrap(readBytes(bytes));
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(damaged[i] ^ 0x0c);
    if (Result<TensorList> tensors = readBytes(damaged)) {
      EXPECT_TRUE(*tensors == intact) << "byte " << i;
    }
  }
}

TEST_F(TensorIOTest, RefusesLyingNpyHeaders) {
  auto header = [](const char *type, const char *shape) {
    return npy(concat("{'descr': ", type,
                      ", 'fortran_order': False, 'shape': ", shape, "}"),
               "1234");
  };
  EXPECT_EQ(errorOf(header("'<f4'", "(1,)")), "");
  EXPECT_THAT(errorOf(header("'<f4'", "(1000000000000,)")),
              HasSubstr("takes 4000000000000 bytes, but the file has 4"));
  EXPECT_THAT(errorOf(header("'<f4'", "(4294967296, 4294967296)")),
              HasSubstr("impossible"));
  EXPECT_THAT(errorOf(header("'<f4'", "(-1, -1)")), HasSubstr("impossible"));
  EXPECT_THAT(errorOf(header("'|O'", "(1,)")),
              HasSubstr("'|O' is not supported"));
  EXPECT_THAT(errorOf(header("[('a', '<f4')]", "(1,)")),
              HasSubstr("structured"));
  EXPECT_THAT(errorOf(npy("{'descr': '<f4'}")), HasSubstr("damaged"));
  EXPECT_THAT(errorOf("module {}"), HasSubstr("not a .npz"));
}

TEST_F(TensorIOTest, RefusesLyingSafetensorsHeaders) {
  auto file = [](const char *name, const char *shape, const char *offsets) {
    return safetensors(concat(R"({"__metadata__":{},")", name,
                              R"(":{"dtype":"U8","shape":)", shape,
                              R"(,"data_offsets":)", offsets, "}}"),
                       "1234");
  };
  EXPECT_EQ(errorOf(file("arr_0", "[4]", "[0,4]")), "");
  EXPECT_THAT(errorOf(file("arr_0", "[8]", "[0,8]")), HasSubstr("outside"));
  EXPECT_THAT(errorOf(file("arr_0", "[5]", "[0,4]")), HasSubstr("takes 5"));
  EXPECT_THAT(errorOf(file("arr_0", "[-4]", "[0,4]")), HasSubstr("sizes"));
  EXPECT_THAT(errorOf(file("arr_1", "[4]", "[0,4]")),
              HasSubstr("unexpected tensor 'arr_1'"));
}
