//===- OperationDecoder.h - Straight-line instructions ----------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_PTX_OPERATIONDECODER_H
#define SHARDFIT_STANDIN_PTX_OPERATIONDECODER_H

#include "Ptx/Scopes.h"

namespace shardfit::standin {

/// Decodes any operation but a branch, a call or a return.
void decodeOperation(Emitter &emitter, Scopes &scopes, Opcode &opcode,
                     const std::vector<Operand> &operands);

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_PTX_OPERATIONDECODER_H
