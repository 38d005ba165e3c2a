//===- AxisCoalescer.cpp - Merges axes that travel together ---------------===//

#include "AxisCoalescer.h"

#include <algorithm>
#include <array>

using namespace shardfit;
using namespace shardfit::detail;

static bool areTogether(const Layout &layout, Axis major, Axis minor) {
  if (!layout.uses(major))
    return !layout.uses(minor);
  if (contains(layout.unreduced, major))
    return contains(layout.unreduced, minor);
  return std::ranges::any_of(layout.dims, [&](const AxisList &dim) {
    return !std::ranges::search(dim, std::array{major, minor}).empty();
  });
}

AxisCoalescer::AxisCoalescer(const Layout &from, const Layout &to) {
  for (Axis axis : axesOfEither(from, to)) {
    Axis major = runs.empty() ? Axis{0, 0} : runs.back().digits.back();
    if (major.stride == axis.stride * axis.size &&
        areTogether(from, major, axis) && areTogether(to, major, axis)) {
      Run &run = runs.back();
      run.whole = {axis.stride, run.whole.size * axis.size};
      run.digits.push_back(axis);
    } else {
      runs.push_back({axis, {axis}});
    }
  }
}

template <typename Rewrite>
static Layout mapLists(Layout layout, Rewrite rewrite) {
  for (AxisList &dim : layout.dims)
    dim = rewrite(dim);
  layout.unreduced = rewrite(layout.unreduced);
  return layout;
}

Layout AxisCoalescer::merge(const Layout &layout) const {
  return mapLists(layout, [&](const AxisList &digits) {
    AxisList merged;
    for (Axis digit : digits)
      for (const Run &run : runs)
        if (run.digits.front() == digit)
          merged.push_back(run.whole);
    return merged;
  });
}

Layout AxisCoalescer::split(const Layout &layout) const {
  return mapLists(layout, [&](const AxisList &merged) {
    AxisList digits;
    for (Axis axis : merged) {
      const Run &run = *std::ranges::find(runs, axis, &Run::whole);
      digits.insert(digits.end(), run.digits.begin(), run.digits.end());
    }
    return digits;
  });
}
