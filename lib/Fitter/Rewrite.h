//===- Rewrite.h - From runs of recipes back to a step ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_REWRITE_H
#define SHARDFIT_LIB_FITTER_REWRITE_H

#include "Sequence.h"

namespace shardfit {

/// `runs` are in order, and `all` was made from `step`.
Step rewriteStep(const Step &step, const Recipes &all,
                 std::span<const RecipeRun> runs);

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_REWRITE_H
