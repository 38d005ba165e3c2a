//===- ArithmeticTest.cpp - Single PTX instructions -----------------------===//

#include "Fixture.h"

using namespace shardfit::standin;

namespace {

/// The instruction writes %p1, %h1, %r1 or %d1.
struct Case {
  std::string instruction;
  uint64_t expected;
};

void check(const std::vector<Case> &cases) {
  Device device;
  for (const auto &[instruction, expected] : cases) {
    char width = instruction[instruction.rfind('%') + 1];
    std::string store = width == 'p'
                            ? "selp.b16 %h1, 1, 0, %p1; st.b16 [%a], %h1;"
                        : width == 'h' ? "st.b16 [%a], %h1;"
                        : width == 'r' ? "st.b32 [%a], %r1;"
                                       : "st.b64 [%a], %d1;";
    CUdeviceptr result = device.upload<uint64_t>({0});
    EXPECT_CUDA(launch(loadKernel(makePtx(instruction + ";" + store)),
                       device.stream, {result}));
    EXPECT_EQ(device.download<uint64_t>(result, 1)[0], expected) << instruction;
  }
}

TEST(Arithmetic, Integers) {
  check({{"add.s16 %h1, 32767, 1", 0x8000},
         {"mul.hi.s32 %r1, -2, 3", 0xffffffff},
         {"mul.hi.u32 %r1, -2, 3", 2},
         {"mul.hi.s64 %d1, -2, -3", 0},
         {"mul.hi.u64 %d1, -2, -3", 0xfffffffffffffffb},
         {"mul.wide.s16 %r1, -2, 3", 0xfffffffa},
         {"mad.wide.u32 %d1, -1, 2, 3", 0x200000001},
         {"div.s32 %r1, -7, 2", 0xfffffffd},
         {"rem.s32 %r1, -7, 2", 0xffffffff},
         {"div.u16 %h1, -7, 2", 0x7ffc},
         {"div.s64 %d1, 0x8000000000000000, -1", 0x8000000000000000},
         {"abs.s16 %h1, -5", 5},
         {"min.s32 %r1, -1, 1", 0xffffffff},
         {"min.u32 %r1, -1, 1", 1},
         {"max.s16x2 %r1, 0x0001ffff, 0xffff0002", 0x00010002},
         {"setp.lt.s16 %p1, -1, 0", 1},
         {"setp.lt.u16 %p1, -1, 0", 0},
         {"add.cc.u32 %r2, -1, 1; addc.u32 %r1, 5, 0", 6},
         {"sub.cc.u64 %d2, 0, 1; subc.u64 %d1, 5, 0", 4}});
}

TEST(Arithmetic, Bits) {
  check({{"shl.b32 %r1, 1, 32", 0},
         {"shr.s32 %r1, -8, 100", 0xffffffff},
         {"shr.u16 %h1, -8, 1", 0x7ffc},
         {"shf.l.wrap.b32 %r1, 0x80000000, 1, 33", 3},
         {"shf.r.clamp.b32 %r1, 5, 7, 40", 7},
         {"bfe.s32 %r1, 0xf00, 8, 4", 0xffffffff},
         {"bfe.u32 %r1, 0xf0000000, 28, 8", 0xf},
         {"bfi.b32 %r1, 0xab, 0xffffffff, 8, 4", 0xfffffbff},
         {"prmt.b32 %r1, 0x33228100, 0x77665544, 0x7091U", 0x7700ff81},
         {"popc.b32 %r1, -1", 32},
         {"clz.b64 %r1, 1", 63},
         {"clz.b32 %r1, 0", 32},
         {"brev.b32 %r1, 3", 0xc0000000},
         {"mov.b32 %r1, {-1, 2}", 0x0002ffff}});
}

TEST(Arithmetic, Floats) {
  check({{"add.rn.f32 %r1, 0f3F800000, 0f33800000", 0x3f800000},
         {"add.rp.f32 %r1, 0f3F800000, 0f00000001", 0x3f800001},
         {"add.rz.f64 %d1, 0d3FF0000000000000, 0d8000000000000001",
          0x3fefffffffffffff},
         {"add.ftz.f32 %r1, 0f00000001, 0f00000001", 0},
         {"add.sat.f32 %r1, 0f3F800000, 0f3F800000", 0x3f800000},
         {"fma.rn.f32 %r1, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
         {"div.rn.f32 %r1, 0f00000000, 0f00000000", 0x7fffffff},
         {"max.f32 %r1, 0f7FC00000, 0f3F800000", 0x3f800000},
         {"max.NaN.f32 %r1, 0f7FC00000, 0f3F800000", 0x7fffffff},
         {"min.f32 %r1, 0f00000000, 0f80000000", 0x80000000},
         {"max.f32 %r1, 0f80000000, 0f00000000", 0},
         {"copysign.f32 %r1, 0f80000000, 0f3F800000", 0xbf800000},
         {"setp.ne.f32 %p1, 0f7FC00000, 0f00000000", 0},
         {"setp.neu.f32 %p1, 0f7FC00000, 0f00000000", 1},
         {"setp.geu.f32 %p1, 0f00000000, 0f3F800000", 0}});
}

TEST(Arithmetic, SixteenBitFloats) {
  check({{"add.rn.f16 %h1, 0x3C00, 0x1000", 0x3c00},
         {"add.rn.f16 %h1, 0x3C01, 0x1000", 0x3c02},
         {"add.rn.f16 %h1, 0x7BFF, 0x7BFF", 0x7c00},
         {"mul.rn.f16 %h1, 0x0003, 0x3800", 0x0002},
         {"mul.rn.f16x2 %r1, 0x40004200, 0x4000C000", 0x4400c600},
         // The product is a tie, which only the tiny addend breaks.
         {"fma.rn.bf16 %h1, 0x3FC0, 0x3F81, 0x8080", 0x3fc1},
         {"max.NaN.bf16 %h1, 0x7FC0, 0x3F80", 0x7fff},
         {"neg.bf16x2 %r1, 0x3F80BF80", 0xbf803f80},
         {"setp.lt.bf16 %p1, 0xBF80, 0x3F80", 1}});
}

TEST(Arithmetic, Conversions) {
  check({{"cvt.s32.s8 %r1, 0x180", 0xffffff80},
         {"cvt.u64.u16 %d1, -1", 0xffff},
         {"cvt.sat.u8.s32 %r1, -3", 0},
         {"cvt.sat.s8.s32 %r1, -300", 0xffffff80},
         {"cvt.sat.s16.u32 %r1, -1", 0x7fff},
         {"cvt.rni.s32.f32 %r1, 0f40200000", 2},
         {"cvt.rmi.s32.f32 %r1, 0fC0200000", 0xfffffffd},
         {"cvt.rzi.s32.f32 %r1, 0f7F800000", 0x7fffffff},
         {"cvt.rzi.s32.f32 %r1, 0f7FC00000", 0},
         {"cvt.rzi.u64.f32 %d1, 0fBF800000", 0},
         {"cvt.rpi.f32.f32 %r1, 0fBF000000", 0x80000000},
         {"cvt.rn.f32.u64 %r1, -1", 0x5f800000},
         {"cvt.rz.f32.u64 %r1, -1", 0x5f7fffff},
         {"cvt.rm.f64.u64 %d1, 0", 0},
         {"cvt.rn.bf16.s64 %h1, 0x4040000000000001", 0x5e81},
         {"cvt.rn.f16.f32 %h1, 0f477FF000", 0x7c00},
         {"cvt.rz.f16.f32 %h1, 0f7F000000", 0x7bff},
         {"cvt.rm.f16.f32 %h1, 0f80000001", 0x8001},
         {"cvt.rn.bf16x2.f32 %r1, 0f3F808000, 0f3F818000", 0x3f803f82},
         {"cvt.f32.f16 %r1, 0x0001", 0x33800000},
         {"cvt.f32.f16 %r1, 0xFC00", 0xff800000},
         {"cvt.ftz.f64.f32 %d1, 0f00000001", 0}});
}

} // namespace
