//===- KernelDecoder.cpp - Variables, branches and calls ------------------===//

#include "Ptx/OperationDecoder.h"

namespace shardfit::standin {

namespace {

constexpr uint64_t maxSharedBytes = uint64_t{48} << 10;
constexpr uint64_t maxLocalBytes = uint64_t{512} << 10;
constexpr size_t maxCallDepth = 32;

/// A failure that already names its line.
struct LocatedFailure : Failure {};

class KernelDecoder {
public:
  KernelDecoder(const ModuleSyntax &module, Kernel &kernel)
      : module(module), kernel(kernel), emitter(kernel) {}

  void decode(const FunctionSyntax &entry,
              const std::map<std::string, uint64_t> &globals) {
    Scopes scopes(emitter, moduleNames);
    for (const Variable &parameter : entry.parameters) {
      if (parameter.bytes > 8)
        failPtx("parameter '", parameter.name, "' is wider than 64 bits");
      kernel.parameterBytes.push_back(parameter.bytes);
      scopes.bind(parameter.name, emitter.newRegister());
    }
    bindSpecialRegisters();
    for (const auto &[name, address] : globals)
      moduleNames[name] = emitter.constant(address);
    decodeBody(entry, scopes, 0);
    emitter.begin(entry.body.back().line);
    emitter.emit({.action = Action::Exit});
  }

private:
  /// One function, or one inlined call of it.
  struct Frame {
    Scopes &scopes;
    size_t depth;
    std::map<std::string, size_t> labels;
    /// Each branch, with its label. A return goes to the label "".
    std::vector<std::pair<size_t, std::string>> branches;
  };

  void bindSpecialRegisters() {
    moduleNames = {
        {"%tid.x", ThreadRegister},  {"%ntid.x", BlockSizeRegister},
        {"%ctaid.x", BlockRegister}, {"%nctaid.x", GridSizeRegister},
        {"%laneid", LaneRegister},   {"WARP_SZ", emitter.constant(warpSize)}};
    for (std::string axis : {".y", ".z"}) {
      moduleNames["%tid" + axis] = moduleNames["%ctaid" + axis] = ZeroRegister;
      moduleNames["%ntid" + axis] = moduleNames["%nctaid" + axis] =
          emitter.constant(1);
    }
  }

  Register allocateSlot(const Variable &variable) {
    bool isShared = variable.space == Space::Shared;
    if (variable.space == Space::Global || variable.space == Space::Const)
      failPtx("variable '", variable.name, "' must be declared in the module");
    uint64_t &used = isShared ? kernel.sharedBytes : kernel.localBytes;
    if (variable.bytes > (isShared ? maxSharedBytes : maxLocalBytes) - used)
      failPtx("too much ", isShared ? "shared" : "local", " memory");
    kernel.slots.push_back({variable.name, isShared, used, variable.bytes});
    used += variable.bytes;
    return emitter.constant(Slot::addressOf(kernel.slots.size() - 1));
  }

  /// A shared variable of the module takes room only in kernels that use it.
  void allocateSharedUsedBy(const Operation &operation) {
    for (const Variable &variable : module.variables) {
      if (variable.space != Space::Shared ||
          moduleNames.contains(variable.name))
        continue;
      for (const Operand &operand : operation.operands)
        if (!operand.terms.empty() && operand.terms[0].name == variable.name)
          moduleNames[variable.name] = allocateSlot(variable);
    }
  }

  void decodeBody(const FunctionSyntax &function, Scopes &scopes,
                  size_t depth) {
    Frame frame{scopes, depth};
    for (const Statement &statement : function.body) {
      try {
        decodeStatement(statement, frame);
      } catch (const LocatedFailure &) {
        throw;
      } catch (const Failure &failure) {
        throw LocatedFailure{
            {failure.code, concat("PTX line ", statement.line, " in ",
                                  function.name, ": ", failure.message)}};
      }
    }
    frame.labels[""] = kernel.code.size();
    for (const auto &[branch, label] : frame.branches) {
      auto target = frame.labels.find(label);
      if (target == frame.labels.end())
        failPtx("unknown label '", label, "'");
      kernel.code[branch].immediate = target->second;
    }
  }

  void decodeStatement(const Statement &statement, Frame &frame) {
    const auto *content = &statement.content;
    emitter.begin(statement.line);
    if (const auto *operation = std::get_if<Operation>(content))
      decodeInstruction(*operation, frame);
    else if (const auto *registers = std::get_if<Registers>(content))
      frame.scopes.declare(*registers);
    else if (const auto *variable = std::get_if<Variable>(content))
      frame.scopes.bind(variable->name, allocateSlot(*variable));
    else if (const auto *label = std::get_if<Label>(content))
      frame.labels[label->name] = kernel.code.size();
    else if (std::holds_alternative<OpenScope>(*content))
      frame.scopes.open();
    else
      frame.scopes.close();
  }

  void decodeInstruction(const Operation &operation, Frame &frame) {
    allocateSharedUsedBy(operation);
    if (operation.guard)
      emitter.guardWith(frame.scopes.read(*operation.guard));
    Opcode opcode(operation.opcode);
    std::string_view name = opcode.name();
    const std::vector<Operand> &operands = operation.operands;
    auto branchTo = [&](const std::string &label) {
      opcode.take("uni");
      frame.branches.emplace_back(kernel.code.size(), label);
      emitter.emit({.action = Action::Branch});
    };
    if (name == "bra" && operands.size() == 1 &&
        operands[0].kind == Operand::Plain) {
      branchTo(operands[0].terms[0].name);
    } else if (name == "ret") {
      branchTo("");
    } else if (name == "exit" || name == "trap") {
      emitter.emit({.action = name == "exit" ? Action::Exit : Action::Trap});
    } else if (name == "call" && !operation.guard) {
      opcode.take("uni");
      inlineCall(operands, frame);
    } else {
      decodeOperation(emitter, frame.scopes, opcode, operands);
    }
    opcode.finish();
  }

  /// `call (results), callee, (arguments)`; either list may be absent.
  void inlineCall(const std::vector<Operand> &operands, Frame &caller) {
    auto named = std::ranges::find(operands, Operand::Plain, &Operand::kind);
    if (named == operands.end())
      failPtx("a call names no function");
    const std::string &name = named->terms[0].name;
    auto callee =
        std::ranges::find(module.functions, name, &FunctionSyntax::name);
    if (callee == module.functions.end())
      failPtx("function '", name, "' is not defined");
    if (caller.depth == maxCallDepth)
      failPtx("function '", name, "' is recursive");

    Scopes scopes(emitter, moduleNames);
    auto bindAll = [&](const std::vector<Variable> &formals,
                       const Operand *list) {
      if (formals.size() != (list ? list->terms.size() : 0))
        failPtx("the call does not match function '", name, "'");
      for (size_t index = 0; list && index < formals.size(); ++index)
        scopes.bind(formals[index].name,
                    caller.scopes.lookUp(list->terms[index].name));
    };
    bindAll(callee->results, named == operands.begin() ? nullptr : &named[-1]);
    bindAll(callee->parameters,
            named + 1 == operands.end() ? nullptr : &named[1]);
    decodeBody(*callee, scopes, caller.depth + 1);
  }

  const ModuleSyntax &module;
  Kernel &kernel;
  Emitter emitter;
  std::map<std::string, Register> moduleNames;
};

} // namespace

Kernel decodeKernel(const ModuleSyntax &module, const FunctionSyntax &entry,
                    const std::map<std::string, uint64_t> &globals) {
  Kernel kernel{.name = entry.name,
                .maxThreads = entry.maxThreads,
                .requiredThreads = entry.requiredThreads};
  KernelDecoder(module, kernel).decode(entry, globals);
  kernel.hasBarrier = std::ranges::count(kernel.code, Action::Barrier,
                                         &Instruction::action) > 0;
  return kernel;
}

} // namespace shardfit::standin
