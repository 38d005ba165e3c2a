//===- Keywords.cpp - Enums as bare words in the IR -----------------------===//

#include "shardfit/Dialect/Shardfit/Keywords.h"

using namespace mlir;
using namespace shardfit;

std::optional<size_t> KeywordSet::find(StringRef word) const {
  const auto *found = llvm::find(words, word);
  if (found == words.end())
    return std::nullopt;
  return found - words.begin();
}

LogicalResult KeywordSet::refuse(InFlightDiagnostic diagnostic,
                                 StringRef word) const {
  return diagnostic << "unknown " << noun << " '" << word
                    << "'; expected one of " << llvm::join(words, ", ");
}

FailureOr<size_t> KeywordSet::parse(AsmParser &parser) const {
  SMLoc loc = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  if (std::optional<size_t> index = find(word))
    return *index;
  return refuse(parser.emitError(loc), word);
}

KeywordSet shardfit::keywordsOf(MemoryKind) {
  static constexpr StringRef words[] = {"device", "pinned_host",
                                        "unpinned_host"};
  return {"memory kind", words};
}

KeywordSet shardfit::keywordsOf(Reduction) {
  static constexpr StringRef words[] = {"sum", "product", "min", "max",
                                        "and", "or",      "xor"};
  return {"reduction", words};
}

KeywordSet shardfit::keywordsOf(ReshardKind) {
  static constexpr StringRef words[] = {
      "slice",      "unreduce",   "all_gather", "reduce_scatter",
      "all_reduce", "all_to_all", "permute",    "exchange"};
  return {"reshard step", words};
}

KeywordSet shardfit::keywordsOf(Stream) {
  static constexpr StringRef words[] = {"compute", "node",     "network",
                                        "upload",  "download", "host"};
  return {"stream", words};
}
