//===- Scopes.h - Names in a PTX function -----------------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_PTX_SCOPES_H
#define SHARDFIT_STANDIN_PTX_SCOPES_H

#include "Ptx/Emitter.h"

namespace shardfit::standin {

/// Resolves the names of one function, or of one inlined call, to registers.
/// A variable resolves to the constant register that holds its address.
class Scopes {
public:
  /// `outer` has the names of the module.
  Scopes(Emitter &emitter, const std::map<std::string, Register> &outer)
      : emitter(emitter), outer(outer) {}

  void open() { scopes.emplace_back(); }
  void close() { scopes.pop_back(); }
  void declare(const Registers &registers);
  void bind(const std::string &name, Register value);

  /// The register of the name alone, ignoring the term's number.
  Register lookUp(const std::string &name);
  Register read(const Term &term);
  Register read(const Operand &operand);
  Register write(const Term &term);
  Register write(const Operand &operand);

private:
  struct Scope {
    /// Registers are numbered on first use, as most declared ones have none.
    std::map<std::string, std::optional<Register>> names;
    std::map<std::string, uint64_t> families;
  };

  Emitter &emitter;
  const std::map<std::string, Register> &outer;
  std::vector<Scope> scopes{1};
};

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_PTX_SCOPES_H
