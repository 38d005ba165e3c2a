//===- ReshardWaypoints.cpp - The layouts a reshard may visit -------------===//

#include "ReshardWaypoints.h"

#include "ReshardStep.h"

#include <algorithm>
#include <functional>
#include <utility>

using namespace shardfit;
using namespace shardfit::detail;

/// The search is quadratic in the layouts. This is enough for three axes on
/// three dimensions, or two on any usual rank.
static constexpr size_t mostListedLayouts = 150;
static constexpr size_t mostListedAxes = 4;

namespace {
class Waypoints {
public:
  Waypoints(const Shape &shape, const Layout &from, const Layout &to);

  /// Adds every layout, or gives up and adds none if there are too many.
  bool addAll();
  void addLikely();
  std::vector<Layout> take() { return std::move(layouts); }

private:
  void add(const Layout &layout);
  void addNew(const Layout &layout);
  void placeRemaining(size_t placed, Layout &layout);

  Layout slicedTowardsTarget(bool inOrderOnly) const;
  Layout withoutPartials(Layout layout) const;
  Layout inTargetOrder(Layout layout) const;
  void addReductions(const Layout &start);
  void addMoves(Layout layout);
  void addGathersInto(const Layout &landing);

  const Shape &shape;
  const Layout &from, &to;
  int64_t largestShard;
  AxisList axes;
  /// The unreduced axes of `from` that `to` does not keep.
  AxisList toReduce;
  std::vector<Layout> layouts;
};
} // namespace

static void append(AxisList &axes, const AxisList &more) {
  axes.insert(axes.end(), more.begin(), more.end());
}

static void dropUnreduced(Layout &layout, const AxisList &axes) {
  std::erase_if(layout.unreduced,
                [&](Axis axis) { return contains(axes, axis); });
  if (layout.unreduced.empty())
    layout.reduction = Reduction::Sum;
}

static Layout scattered(Layout layout, const AxisList &axes, size_t dim) {
  append(layout.dims[dim], axes);
  dropUnreduced(layout, axes);
  return layout;
}

template <typename Predicate>
static AxisList axesWhere(AxisList axes, Predicate keep) {
  std::erase_if(axes, std::not_fn(keep));
  return axes;
}

static size_t commonPrefix(const AxisList &left, const AxisList &right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

Waypoints::Waypoints(const Shape &shape, const Layout &from, const Layout &to)
    : shape(shape), from(from), to(to),
      largestShard(
          std::max(shardElements(shape, from), shardElements(shape, to))),
      axes(axesOfEither(from, to)), layouts{from, to} {
  toReduce = axesWhere(from.unreduced, [&](Axis axis) {
    return from.reduction != to.reduction || !contains(to.unreduced, axis);
  });
}

void Waypoints::addNew(const Layout &layout) {
  if (shardElements(shape, layout) <= largestShard)
    layouts.push_back(layout);
}

void Waypoints::add(const Layout &layout) {
  if (std::ranges::find(layouts, layout) == layouts.end())
    addNew(layout);
}

void Waypoints::placeRemaining(size_t placed, Layout &layout) {
  if (layouts.size() > mostListedLayouts)
    return;
  if (placed == axes.size()) {
    if (layout != from && layout != to)
      addNew(layout);
    return;
  }
  Axis axis = axes[placed];
  placeRemaining(placed + 1, layout);
  for (AxisList &dim : layout.dims) {
    for (ptrdiff_t slot = 0; slot <= std::ssize(dim); ++slot) {
      dim.insert(dim.begin() + slot, axis);
      placeRemaining(placed + 1, layout);
      dim.erase(dim.begin() + slot);
    }
  }
  for (const Layout *end : {&from, &to}) {
    bool isAllowed =
        contains(end->unreduced, axis) &&
        (layout.unreduced.empty() || layout.reduction == end->reduction);
    if (!isAllowed)
      continue;
    Reduction before = std::exchange(layout.reduction, end->reduction);
    layout.unreduced.push_back(axis);
    placeRemaining(placed + 1, layout);
    layout.unreduced.pop_back();
    layout.reduction = before;
    if (from.reduction == to.reduction)
      break;
  }
}

bool Waypoints::addAll() {
  if (axes.size() > mostListedAxes)
    return false;
  Layout layout = Layout::replicated(shape.size());
  placeRemaining(0, layout);
  if (layouts.size() <= mostListedLayouts)
    return true;
  layouts.resize(2);
  return false;
}

/// `from`, also split by the axes that only `to` uses.
Layout Waypoints::slicedTowardsTarget(bool inOrderOnly) const {
  Layout layout = from;
  for (size_t i = 0; i < shape.size(); ++i) {
    AxisList &dim = layout.dims[i];
    for (Axis axis : to.dims[i]) {
      if (from.uses(axis))
        continue;
      dim.push_back(axis);
      if (inOrderOnly && !isPrefix(dim, to.dims[i]))
        dim.pop_back();
    }
  }
  return layout;
}

Layout Waypoints::withoutPartials(Layout layout) const {
  dropUnreduced(layout, toReduce);
  return layout;
}

/// A permute away: each dimension starts with the axes that `to` has there.
Layout Waypoints::inTargetOrder(Layout layout) const {
  for (size_t i = 0; i < shape.size(); ++i) {
    AxisList &dim = layout.dims[i];
    AxisList ordered =
        axesWhere(to.dims[i], [&](Axis axis) { return contains(dim, axis); });
    append(ordered, axesWhere(dim, [&](Axis axis) {
             return !contains(to.dims[i], axis);
           }));
    dim = ordered;
  }
  return layout;
}

/// Scatters each partial axis to where the target has it. The others are
/// dropped or go to any one dimension, as all may if blocks do not nest.
void Waypoints::addReductions(const Layout &start) {
  add(start);
  add(withoutPartials(start));
  Layout layout = start;
  for (size_t i = 0; i < shape.size(); ++i) {
    AxisList wanted = axesWhere(
        to.dims[i], [&](Axis axis) { return contains(toReduce, axis); });
    layout = scattered(layout, wanted, i);
    add(layout);
  }
  AxisList rest = axesWhere(
      toReduce, [&](Axis axis) { return contains(layout.unreduced, axis); });
  for (size_t i = 0; i < shape.size() && !toReduce.empty(); ++i) {
    add(scattered(layout, rest, i));
    add(scattered(start, toReduce, i));
  }
  addMoves(withoutPartials(layout));
  addMoves(inTargetOrder(withoutPartials(layout)));
}

/// Takes misplaced axes off the minor ends: to the dimension that wants them
/// next if there is one, and otherwise by a gather.
void Waypoints::addMoves(Layout layout) {
  add(layout);
  auto moveOneRun = [&](AxisList &source, size_t settled) {
    for (size_t i = 0; i < shape.size(); ++i) {
      AxisList &dim = layout.dims[i];
      for (auto run = source.begin() + static_cast<ptrdiff_t>(settled);
           run != source.end(); ++run) {
        AxisList longer = dim;
        longer.insert(longer.end(), run, source.end());
        if (!isPrefix(longer, to.dims[i]))
          continue;
        dim = longer;
        source.erase(run, source.end());
        return true;
      }
    }
    return false;
  };
  for (bool mayGather : {false, true}) {
    for (size_t i = 0; i < shape.size(); ++i) {
      size_t settled = commonPrefix(layout.dims[i], to.dims[i]);
      while (moveOneRun(layout.dims[i], settled))
        add(layout);
      if (mayGather) {
        layout.dims[i].resize(settled);
        add(layout);
      }
    }
  }
}

/// Finer layouts from which gathers alone reach `landing`.
void Waypoints::addGathersInto(const Layout &landing) {
  add(landing);
  auto isSpare = [&](Axis axis) {
    return from.uses(axis) && !landing.uses(axis);
  };
  Layout finer = landing;
  for (size_t i = 0; i < shape.size(); ++i) {
    add(scattered(landing, axesWhere(axes, isSpare), i));
    append(finer.dims[i], axesWhere(from.dims[i], isSpare));
    add(finer);
  }
  AxisList sparePartials = axesWhere(toReduce, isSpare);
  for (size_t i = 0; i < shape.size(); ++i) {
    add(scattered(finer, sparePartials, i));
    add(scattered(landing, sparePartials, i));
  }
}

void Waypoints::addLikely() {
  addReductions(from);
  addReductions(slicedTowardsTarget(/*inOrderOnly=*/true));
  addReductions(slicedTowardsTarget(/*inOrderOnly=*/false));
  // A new axis may fit its own dimension only once others have left it.
  AxisList unused = axesWhere(axes, [&](Axis axis) {
    return !from.uses(axis) && !contains(to.unreduced, axis);
  });
  for (size_t i = 0; i < shape.size() && toReduce.empty(); ++i)
    addMoves(scattered(from, unused, i));
  Layout landing = withoutPartials(from);
  landing.dims = to.dims;
  addGathersInto(landing);
}

std::vector<Layout> detail::waypointsBetween(const Shape &shape,
                                             const Layout &from,
                                             const Layout &to) {
  Waypoints waypoints(shape, from, to);
  if (!waypoints.addAll())
    waypoints.addLikely();
  return waypoints.take();
}
