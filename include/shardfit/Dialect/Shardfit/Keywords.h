//===- Keywords.h - Enums as bare words in the IR ---------------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_KEYWORDS_H
#define SHARDFIT_DIALECT_SHARDFIT_KEYWORDS_H

#include "shardfit/Sharding/ReshardPlanner.h"
#include "shardfit/Support/MemoryKind.h"
#include "shardfit/Support/Stream.h"

#include "mlir/IR/OpImplementation.h"

namespace shardfit {

struct KeywordSet {
  llvm::StringRef noun;
  /// In the order of the enum.
  llvm::ArrayRef<llvm::StringRef> words;

  std::optional<size_t> find(llvm::StringRef word) const;
  /// Ends a diagnostic by saying that `word` is none of these.
  mlir::LogicalResult refuse(mlir::InFlightDiagnostic diagnostic,
                             llvm::StringRef word) const;
  mlir::FailureOr<size_t> parse(mlir::AsmParser &parser) const;
};

KeywordSet keywordsOf(MemoryKind);
KeywordSet keywordsOf(Reduction);
KeywordSet keywordsOf(ReshardKind);
KeywordSet keywordsOf(Stream);

template <typename Enum>
llvm::StringRef toKeyword(Enum value) {
  return keywordsOf(value).words[static_cast<size_t>(value)];
}

/// The `custom<Keyword>` directive, for an enum or the attribute that wraps it.
template <typename T>
mlir::ParseResult parseKeyword(mlir::AsmParser &parser, T &value) {
  if constexpr (std::is_enum_v<T>) {
    mlir::FailureOr<size_t> index = keywordsOf(T()).parse(parser);
    if (failed(index))
      return mlir::failure();
    value = static_cast<T>(*index);
  } else {
    decltype(value.getValue()) plain{};
    if (parseKeyword(parser, plain))
      return mlir::failure();
    value = T::get(parser.getContext(), plain);
  }
  return mlir::success();
}

template <typename Enum>
void printKeyword(mlir::AsmPrinter &printer, Enum value) {
  printer << toKeyword(value);
}

template <typename Attr>
void printKeyword(mlir::AsmPrinter &printer, mlir::Operation *, Attr attr) {
  printKeyword(printer, attr.getValue());
}

} // namespace shardfit

#endif // SHARDFIT_DIALECT_SHARDFIT_KEYWORDS_H
