// Names come from the program's author. Quotes, line breaks, terminal escapes and
// bytes that are not UTF-8 stay data, wherever they are written.

// RUN: shardfit plan %s --json %t.json | FileCheck %s --check-prefix=TEXT --implicit-check-not="{{[[:cntrl:]]\[2J}}"
// TEXT-DAG: argument 0 (in", "fits": false{{.*}}forged), tensor<8xf32>
// TEXT-DAG: result 0 (out{{.*}}forged), tensor<8xf32> at file{{.*}}forged.py:1:2

// RUN: %python -m json.tool %t.json | FileCheck %s --check-prefix=JSON
// JSON: "fits": true
// JSON: "description": "argument 0 (in\", \"fits\": false{{.*}}forged), tensor<8xf32>"

// RUN: %exits 1 shardfit compile %s --memory-budget 1 -o %t.artifact \
// RUN:   | FileCheck %s --check-prefix=TEXT --implicit-check-not="{{[[:cntrl:]]\[2J}}"

// RUN: shardfit compile %s --emit ptx -o - | FileCheck %s --check-prefix=PTX --implicit-check-not=forged
// PTX: .entry

// RUN: shardfit compile %s --target cpu -o %t.artifact
// RUN: shardfit-run %t.artifact --json - | %python -m json.tool | FileCheck %s --check-prefix=RAN
// RAN: "peak_device_bytes": 64

func.func @main(%a: tensor<8xf32> loc("in\22, \22fits\22: false\1B[2J\FF\0Aforged"))
    -> (tensor<8xf32> {jax.result_info = "out\5C\22\1B[2J\FF\0Aforged"}) {
  %0 = stablehlo.negate %a : tensor<8xf32> loc("file\1B[2J\FF\0Aforged.py":1:2)
  return %0 : tensor<8xf32> loc("file\1B[2J\FF\0Aforged.py":1:2)
}
