//===- Tensors.cpp - Small questions about tensor types -------------------===//

#include "shardfit/Dialect/Shardfit/Tensors.h"

using namespace mlir;
using namespace shardfit;

static std::optional<ElementType> toIntegerType(IntegerType type) {
  if (type.isSigned())
    return std::nullopt;
  bool isUnsigned = type.isUnsigned();
  switch (type.getWidth()) {
  case 1:
    return isUnsigned ? std::nullopt : std::optional(ElementType::I1);
  case 8:
    return isUnsigned ? ElementType::U8 : ElementType::I8;
  case 16:
    return isUnsigned ? ElementType::U16 : ElementType::I16;
  case 32:
    return isUnsigned ? ElementType::U32 : ElementType::I32;
  case 64:
    return isUnsigned ? ElementType::U64 : ElementType::I64;
  default:
    return std::nullopt;
  }
}

std::optional<ElementType> shardfit::toElementType(Type type) {
  if (type.isF32())
    return ElementType::F32;
  if (type.isBF16())
    return ElementType::BF16;
  if (type.isF16())
    return ElementType::F16;
  if (type.isF64())
    return ElementType::F64;
  if (auto integer = dyn_cast<IntegerType>(type))
    return toIntegerType(integer);
  if (auto complex = dyn_cast<ComplexType>(type)) {
    if (complex.getElementType().isF32())
      return ElementType::C64;
    if (complex.getElementType().isF64())
      return ElementType::C128;
  }
  return std::nullopt;
}

int64_t shardfit::elementBytes(Type elementType) {
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return 2 * elementBytes(complex.getElementType());
  if (!elementType.isIntOrFloat())
    return 8;
  return llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
}

int64_t shardfit::bytesOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor
             ? tensor.getNumElements() * elementBytes(tensor.getElementType())
             : 0;
}

APInt shardfit::integerIdentity(IntegerType type, Reduction reduction) {
  unsigned width = type.getWidth();
  switch (reduction) {
  case Reduction::Product:
    return {width, 1};
  case Reduction::And:
    return APInt::getAllOnes(width);
  case Reduction::Min:
    return isUnsigned(type) ? APInt::getAllOnes(width)
                            : APInt::getSignedMaxValue(width);
  case Reduction::Max:
    return isUnsigned(type) ? APInt::getZero(width)
                            : APInt::getSignedMinValue(width);
  default:
    return APInt::getZero(width);
  }
}

double shardfit::floatIdentity(Reduction reduction) {
  switch (reduction) {
  case Reduction::Product:
    return 1;
  case Reduction::Min:
    return std::numeric_limits<double>::infinity();
  case Reduction::Max:
    return -std::numeric_limits<double>::infinity();
  default:
    return 0;
  }
}

bool shardfit::isNativeReduction(Type element, Reduction reduction) {
  if (isa<ComplexType>(element))
    return reduction == Reduction::Sum;
  if (isa<FloatType>(element))
    return reduction == Reduction::Sum || reduction == Reduction::Product;
  return reduction < Reduction::And && !element.isInteger(1) &&
         !element.isInteger(16);
}
