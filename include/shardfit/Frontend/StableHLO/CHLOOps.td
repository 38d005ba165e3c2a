//===- CHLOOps.td - The CHLO ops that JAX prints -----------*- tablegen -*-===//

#ifndef SHARDFIT_CHLO_OPS
#define SHARDFIT_CHLO_OPS

include "shardfit/Frontend/StableHLO/StableHLOBase.td"

def CHLO_Dialect : Dialect {
  let name = "chlo";
  let cppNamespace = "::shardfit::chlo";
}

class CHLO_UnaryOp<string mnemonic, Type type>
    : Op<CHLO_Dialect, mnemonic, [Pure, SameOperandsAndResultType]> {
  let arguments = (ins type:$operand);
  let results = (outs type:$result);
  let assemblyFormat =
      "$operand attr-dict `:` type($operand) `->` type($result)";
}

def CHLO_AcosOp : CHLO_UnaryOp<"acos", HLO_Floats>;
def CHLO_AcoshOp : CHLO_UnaryOp<"acosh", HLO_Floats>;
def CHLO_AsinOp : CHLO_UnaryOp<"asin", HLO_Floats>;
def CHLO_AsinhOp : CHLO_UnaryOp<"asinh", HLO_Floats>;
def CHLO_AtanOp : CHLO_UnaryOp<"atan", HLO_Floats>;
def CHLO_AtanhOp : CHLO_UnaryOp<"atanh", HLO_Floats>;
def CHLO_CoshOp : CHLO_UnaryOp<"cosh", HLO_Floats>;
def CHLO_ErfOp : CHLO_UnaryOp<"erf", HLO_Floats>;
def CHLO_ErfcOp : CHLO_UnaryOp<"erfc", HLO_Floats>;
def CHLO_SinhOp : CHLO_UnaryOp<"sinh", HLO_Floats>;

// Import expands these.
def CHLO_ErfInvOp : CHLO_UnaryOp<"erf_inv", HLO_Floats>;
def CHLO_SquareOp : CHLO_UnaryOp<"square", HLO_Tensor>;

def CHLO_NextAfterOp
    : Op<CHLO_Dialect, "next_after", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins HLO_Floats:$from, HLO_Floats:$to);
  let results = (outs HLO_Floats:$result);
  let assemblyFormat = [{
    $from `,` $to attr-dict `:` type($from) `,` type($to) `->` type($result)
  }];
}

def CHLO_TopKOp : Op<CHLO_Dialect, "top_k", [Pure]> {
  let arguments = (ins HLO_Reals:$operand, I64Attr:$k);
  let results = (outs HLO_Reals:$values, HLO_Integers:$indices);
  let assemblyFormat = [{
    `(` $operand `,` `k` `=` $k `)` attr-dict `:` type($operand)
    `->` `(` type($values) `,` type($indices) `)`
  }];
  let hasVerifier = 1;
}

#endif // SHARDFIT_CHLO_OPS
