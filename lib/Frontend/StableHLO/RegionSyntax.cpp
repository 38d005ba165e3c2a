//===- RegionSyntax.cpp - The formats of reduce and while -----------------===//

#include "Syntax.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

/// Makes the region that `applies stablehlo.add` stands for.
static void buildSingleOpBody(Region &region, OperationName name, Type type,
                              Location loc) {
  OpBuilder builder(loc.getContext());
  Block *block = builder.createBlock(&region, {}, {type, type}, {loc, loc});
  Operation *op =
      builder.create(loc, name.getIdentifier(), block->getArguments(), type);
  ReturnOp::create(builder, loc, op->getResults());
}

/// Reads `(%a: T, %b: T) (%c: U, %d: U) {...}`, whose block takes a, c, b, d.
static ParseResult parseReducer(OpAsmParser &parser, Region &region) {
  SmallVector<OpAsmParser::Argument> left, right;
  if (parser.parseKeyword("reducer"))
    return failure();
  while (succeeded(parser.parseOptionalLParen()))
    if (parser.parseArgument(left.emplace_back(), /*allowType=*/true) ||
        parser.parseComma() ||
        parser.parseArgument(right.emplace_back(), /*allowType=*/true) ||
        parser.parseRParen())
      return failure();
  llvm::append_range(left, right);
  return parser.parseRegion(region, left);
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &result) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> operands, inits;
  if (parser.parseCommaSeparatedList([&] {
        return failure(parser.parseLParen() ||
                       parser.parseOperand(operands.emplace_back()) ||
                       parser.parseKeyword("init") || parser.parseColon() ||
                       parser.parseOperand(inits.emplace_back()) ||
                       parser.parseRParen());
      }))
    return failure();
  llvm::append_range(operands, inits);

  FailureOr<OperationName> applied = failure();
  if (succeeded(parser.parseOptionalKeyword("applies"))) {
    applied = parser.parseCustomOperationName();
    if (failed(applied))
      return failure();
    if (!applied->isRegistered())
      return parser.emitError(loc) << "'" << *applied << "' is unknown";
  }

  if (parser.parseKeyword("across") || parser.parseKeyword("dimensions") ||
      parser.parseEqual())
    return failure();
  FailureOr<SmallVector<int64_t>> dims = parseDims(parser);
  FunctionType type;
  if (failed(dims) || parser.parseOptionalAttrDict(result.attributes) ||
      parser.parseColonType(type) ||
      parser.resolveOperands(operands, type.getInputs(), loc, result.operands))
    return failure();
  result.getOrAddProperties<Properties>().dimensions =
      parser.getBuilder().getDenseI64ArrayAttr(*dims);
  result.addTypes(type.getResults());

  Region &body = *result.addRegion();
  if (failed(applied))
    return parseReducer(parser, body);
  buildSingleOpBody(body, *applied, type.getInputs().back(), result.location);
  return success();
}

void ReduceOp::print(OpAsmPrinter &printer) {
  llvm::ListSeparator comma;
  for (auto [input, init] : llvm::zip(getInputs(), getInitValues()))
    printer << StringRef(comma) << '(' << input << " init: " << init << ')';
  Operation *single = matchSingleOp(getBody());
  if (single && single->getOperand(0) != getBody().getArgument(0))
    single = nullptr;
  if (single)
    printer << " applies " << single->getName().getStringRef();
  printDims(printer << " across dimensions = ", getDimensions());
  printer.printOptionalAttrDict((*this)->getAttrs(), {"dimensions"});
  printer << " : ";
  printer.printFunctionalType(*this);
  if (single)
    return;

  printer.printNewline();
  printer << " reducer";
  size_t count = getInputs().size();
  for (size_t i = 0; i < count; ++i) {
    printer << '(';
    printer.printRegionArgument(getBody().getArgument(i));
    printer << ", ";
    printer.printRegionArgument(getBody().getArgument(count + i));
    printer << ") ";
  }
  printer.printRegion(getBody(), /*printEntryBlockArgs=*/false);
}

ParseResult WhileOp::parse(OpAsmParser &parser, OperationState &result) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> inits;
  if (parser.parseAssignmentList(arguments, inits) ||
      parser.parseOptionalColonTypeList(result.types) ||
      parser.resolveOperands(inits, result.types, loc, result.operands) ||
      parser.parseOptionalAttrDictWithKeyword(result.attributes))
    return failure();
  for (auto [argument, type] : llvm::zip(arguments, result.types))
    argument.type = type;
  return failure(parser.parseKeyword("cond") ||
                 parser.parseRegion(*result.addRegion(), arguments) ||
                 parser.parseKeyword("do") ||
                 parser.parseRegion(*result.addRegion(), arguments));
}

void WhileOp::print(OpAsmPrinter &printer) {
  // Sibling regions number their arguments alike, so one list names both.
  llvm::ListSeparator comma;
  printer << '(';
  for (auto [argument, init] : llvm::zip(getBody().getArguments(), getInits()))
    printer << StringRef(comma) << argument << " = " << init;
  printer << ')';
  if (!getInits().empty())
    printer << " : " << getResultTypes();
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs());
  printer.printNewline();
  printer << "cond ";
  printer.printRegion(getCond(), /*printEntryBlockArgs=*/false);
  printer << " do ";
  printer.printRegion(getBody(), /*printEntryBlockArgs=*/false);
}
