//===- AxisCoalescer.h - Merges axes that travel together -------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_AXISCOALESCER_H
#define SHARDFIT_LIB_SHARDING_AXISCOALESCER_H

#include "shardfit/Sharding/Layout.h"

namespace shardfit::detail {

/// Neighbouring digits of the position become one axis if each of two layouts
/// leaves both out, has both unreduced, or has them in order in a dimension.
class AxisCoalescer {
public:
  AxisCoalescer(const Layout &from, const Layout &to);

  /// Takes one of the two layouts.
  Layout merge(const Layout &layout) const;
  /// Takes any layout over the merged axes.
  Layout split(const Layout &layout) const;

private:
  struct Run {
    Axis whole;
    AxisList digits;
  };
  std::vector<Run> runs;
};

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_AXISCOALESCER_H
