//===- Scopes.cpp - Names in a PTX function -------------------------------===//

#include "Ptx/Scopes.h"

#include <cstdlib>

namespace shardfit::standin {

void Scopes::declare(const Registers &registers) {
  if (registers.count)
    scopes.back().families[registers.name] = *registers.count;
  else
    scopes.back().names[registers.name] = std::nullopt;
}

void Scopes::bind(const std::string &name, Register value) {
  scopes.back().names[name] = value;
}

Register Scopes::lookUp(const std::string &name) {
  if (name.empty())
    return ZeroRegister;
  size_t digits = name.find_last_not_of("0123456789") + 1;
  uint64_t number = std::strtoull(name.c_str() + digits, nullptr, 10);
  for (size_t depth = scopes.size(); depth-- > 0;) {
    Scope &scope = scopes[depth];
    auto family = scope.families.find(name.substr(0, digits));
    if (scope.names.contains(name) ||
        (family != scope.families.end() && number < family->second)) {
      std::optional<Register> &known = scope.names[name];
      if (!known)
        known = emitter.newRegister();
      return *known;
    }
  }
  auto found = outer.find(name);
  if (found == outer.end())
    failPtx("unknown name '", name, "'");
  return found->second;
}

Register Scopes::read(const Term &term) {
  if (term.name.empty())
    return emitter.constant(term.number);
  if (term.number == 0)
    return lookUp(term.name);
  return emitter.apply({}, {lookUp(term.name), emitter.constant(term.number)},
                       [](uint64_t a, uint64_t b) { return a + b; });
}

Register Scopes::read(const Operand &operand) {
  if (operand.kind == Operand::Negated)
    return emitter.negate(read(operand.terms[0]));
  if (operand.kind != Operand::Plain)
    failPtx("expected a register or a constant");
  return read(operand.terms[0]);
}

Register Scopes::write(const Term &term) {
  if (term.name.empty())
    failPtx("expected a register to write");
  return term.name == "_" ? emitter.newRegister() : lookUp(term.name);
}

Register Scopes::write(const Operand &operand) {
  if (operand.kind != Operand::Plain)
    failPtx("expected a register to write");
  return write(operand.terms[0]);
}

} // namespace shardfit::standin
