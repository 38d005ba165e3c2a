//===- Syntax.h - PTX as it is written --------------------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_PTX_SYNTAX_H
#define SHARDFIT_STANDIN_PTX_SYNTAX_H

#include "Machine/Failure.h"

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace shardfit::standin {

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float, BFloat };

  Kind kind = Bits;
  /// Of one element.
  uint8_t bits = 64;
  /// Two elements in one register, as in `f16x2`.
  bool packed = false;

  bool isFloat() const { return kind == Float || kind == BFloat; }
  unsigned bytes() const { return bits / 8U * (packed ? 2 : 1); }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  uint64_t topBit() const { return uint64_t{1} << (bits - 1); }

  /// The low bits of a register, extended to 64 as the type says.
  uint64_t extend(uint64_t value) const {
    uint64_t sign = kind == Signed ? topBit() : 0;
    return ((value & mask()) ^ sign) - sign;
  }
};

std::optional<Type> parseType(std::string_view name);

enum class Space : uint8_t { Generic, Global, Const, Shared, Local, Param };

std::optional<Space> parseSpace(std::string_view name);

/// `name`, `number`, or `name+number`.
struct Term {
  std::string name;
  uint64_t number = 0;
};

struct Operand {
  /// `[a+4]`; `{a, b}` or `(a, b)`; `a|b`; `!a`.
  enum Kind : uint8_t { Plain, Address, List, Pair, Negated };

  Kind kind = Plain;
  std::vector<Term> terms;
};

struct Operation {
  std::optional<Operand> guard;
  std::string opcode;
  std::vector<Operand> operands;
};

struct Variable {
  std::string name;
  Space space = Space::Global;
  uint64_t bytes = 0;
  /// May be shorter than the variable; zeros follow.
  std::string initializer;
};

/// One register, or with a count the registers `name0`, `name1`, ...
struct Registers {
  std::string name;
  std::optional<uint64_t> count;
};

struct Label {
  std::string name;
};
struct OpenScope {};
struct CloseScope {};

struct Statement {
  int line = 0;
  std::variant<Operation, Variable, Registers, Label, OpenScope, CloseScope>
      content;
};

struct FunctionSyntax {
  std::string name;
  bool isEntry = false;
  std::vector<Variable> results, parameters;
  /// From `.maxntid` and `.reqntid`; 0 if absent.
  uint64_t maxThreads = 0, requiredThreads = 0;
  std::vector<Statement> body;
};

struct ModuleSyntax {
  /// 78 for PTX 7.8, and 80 for sm_80.
  int version = 0, target = 0;
  std::vector<Variable> variables;
  std::vector<FunctionSyntax> functions;
};

ModuleSyntax parsePtx(std::string_view text);

template <typename... Parts>
[[noreturn]] void failPtx(const Parts &...parts) {
  fail(CUDA_ERROR_INVALID_PTX, parts...);
}

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_PTX_SYNTAX_H
