//===- Versions.cpp - The forms in which a value exists -------------------===//

#include "Versions.h"

#include "shardfit/Transforms/Blocks.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace shardfit;

void Versions::define(Value value, Value made, const Placement &placement,
                      Layout expected) {
  SmallPtrSet<Operation *, 4> users(value.user_begin(), value.user_end());
  all[value] = {{{placement, made}},
                std::move(expected),
                users.size(),
                isGenerator(value.getDefiningOp()) &&
                    placement.layout.unreduced.empty()};
}

SmallVector<Layout, 2> Versions::getLikelyLayouts(Value value) const {
  const Entry &entry = all.at(value);
  SmallVector<Layout, 2> layouts;
  if (entry.isGenerated)
    return layouts;
  for (const Version &version : entry.versions)
    layouts.push_back(version.placement.layout);
  if (!llvm::is_contained(layouts, entry.expected))
    layouts.push_back(entry.expected);
  return layouts;
}

AxisList Versions::getSplitAxes(Value value) const {
  const Entry &entry = all.at(value);
  if (entry.isGenerated)
    return {};
  AxisList axes = entry.versions.front().placement.layout.splitAxes();
  for (const Version &version : entry.versions)
    llvm::erase_if(axes,
                   [&](Axis a) { return !version.placement.layout.uses(a); });
  return axes;
}

const ReshardPlan &Versions::plan(Value value, const Layout &from,
                                  const Layout &to) {
  return planner.plan(shapeOf(value).vec(), elementBytes(elementTypeOf(value)),
                      from, to);
}

double Versions::price(Value value, const Layout &from, const Layout &to) {
  if (from == to)
    return 0;
  // Bytes count twice: they also take memory, and links that others could use.
  const ReshardPlan &steps = plan(value, from, to);
  return steps.seconds + static_cast<double>(steps.bytes) / linkBytesPerSecond;
}

Versions::Route Versions::findRoute(Value value, const Layout &layout) {
  const Entry &entry = all.at(value);
  Route best{.seconds = INFINITY};
  for (auto [i, version] : llvm::enumerate(entry.versions)) {
    const Layout &from = version.placement.layout;
    // An upload comes after its source, and is the better start.
    if (double direct = price(value, from, layout); direct <= best.seconds)
      best = {i, false, direct};
    if (entry.users < 3)
      continue;
    // About half of the users will share the price of the expected layout.
    double shared = 2 * price(value, from, entry.expected) /
                        static_cast<double>(entry.users) +
                    price(value, entry.expected, layout);
    if (shared < best.seconds)
      best = {i, true, shared};
  }
  return best;
}

double Versions::price(Value value, const Layout &layout) {
  if (!isTensor(value) ||
      (all.at(value).isGenerated && layout.unreduced.empty()))
    return 0;
  return findRoute(value, layout).seconds;
}

Versions::Version Versions::copy(OpBuilder &builder, Location loc, Entry &entry,
                                 Version source, MemoryKind kind) {
  if (isOnHost(source.placement.kind) == isOnHost(kind))
    return source;
  for (const Version &version : entry.versions)
    if (version.placement.layout == source.placement.layout &&
        isOnHost(version.placement.kind) == isOnHost(kind))
      return version;
  Placement placement{source.placement.layout, kind};
  auto done =
      CopyDoneOp::create(builder, loc, source.value.getType(),
                         CopyStartOp::create(builder, loc, source.value, kind));
  setShardings(done, {grid.toSharding(placement.layout, kind)});
  return entry.versions.emplace_back(Version{placement, done});
}

Versions::Version Versions::reshard(OpBuilder &builder, Location loc,
                                    Entry &entry, Version source,
                                    const Layout &layout) {
  if (source.placement.layout == layout)
    return source;
  source = copy(builder, loc, entry, source, MemoryKind::Device);
  for (const ReshardStep &step :
       plan(source.value, source.placement.layout, layout).steps) {
    Value next = ReshardOp::create(
        builder, loc, source.value, grid.toSharding(step.result),
        ReshardKindAttr::get(builder.getContext(), step.kind));
    source = entry.versions.emplace_back(Version{{step.result}, next});
  }
  return source;
}

Value Versions::get(OpOperand &use, const Placement &placement) {
  Value value = use.get();
  Operation *user = use.getOwner();
  if (!isTensor(value))
    return value;
  Entry &entry = all[value];
  const Layout &layout = placement.layout;
  // Outside any loop that the value is not made in, so that it happens once.
  OpBuilder builder(value.getParentBlock()->findAncestorOpInBlock(*user));

  if (entry.isGenerated &&
      entry.versions.front().placement.layout != layout.reduced()) {
    Operation *fresh = builder.clone(*value.getDefiningOp());
    setShardings(fresh, {grid.toSharding(layout.reduced())});
    entry.versions = {{{layout.reduced()}, fresh->getResult(0)}};
  }

  Route route = findRoute(value, layout);
  Version version = entry.versions[route.start];
  Location loc = version.placement.layout == layout
                     ? user->getLoc()
                     : causes.explain(use, version.placement.layout, layout,
                                      entry.expected);
  if (route.isViaExpected)
    version = reshard(builder, loc, entry, version, entry.expected);
  version = reshard(builder, loc, entry, version, layout);
  return copy(builder, loc, entry, version, placement.kind).value;
}
