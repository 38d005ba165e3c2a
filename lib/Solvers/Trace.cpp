//===- Trace.cpp - When each op runs and each temporary is in use ---------===//

#include "Playback.h"
#include "Timeline.h"
#include "shardfit/Solvers/Simulator.h"

#include <algorithm>

using namespace shardfit;

using Op = StreamProgram::Op;
using Moment = Playback::Moment;

namespace {
class Tracer {
public:
  explicit Tracer(const StreamProgram &program);
  StepTrace trace() &&;

private:
  /// An op with blocks covers several positions.
  struct Positions {
    int first = -1, last = -1;
  };

  void noteLiveBytes();
  void use(int buffer, const Moment &moment);
  void moveTo(int position);
  void skipRounds(const Moment &moment);
  void add(const Moment &moment);

  const StreamProgram &program;
  Timeline timeline;
  /// By op id.
  std::vector<Positions> positions;
  // By position.
  std::vector<int64_t> loads;
  std::vector<std::vector<int>> bornAt, diesAt;
  /// By buffer: its latest residence, or -1 if the next use begins another.
  std::vector<int> current;
  int lastPosition = -1;
  StepTrace result;
};
} // namespace

Tracer::Tracer(const StreamProgram &program)
    : program(program), timeline(buildTimeline(program)),
      loads(computeDeviceLoads(program, timeline)), bornAt(loads.size()),
      diesAt(loads.size()), current(program.buffers.size(), -1) {
  for (int position = 0; position < std::ssize(timeline.ops); ++position) {
    int id = timeline.ops[position]->id;
    if (id == StreamProgram::syncOnly)
      continue;
    if (id >= std::ssize(positions))
      positions.resize(id + 1);
    if (positions[id].first < 0)
      positions[id].first = position;
    positions[id].last = position;
  }
  for (int buffer = 0; buffer < std::ssize(timeline.lives); ++buffer) {
    const Allocation &life = timeline.lives[buffer];
    if (life.last < 0)
      continue;
    bornAt[life.first].push_back(buffer);
    diesAt[life.last].push_back(buffer);
  }
}

void Tracer::noteLiveBytes() {
  for (auto [first, last] : positions)
    result.liveDeviceBytes.push_back(
        first < 0 ? 0
                  : *std::max_element(loads.begin() + first,
                                      loads.begin() + last + 1));
}

void Tracer::use(int buffer, const Moment &moment) {
  if (!program.buffers[buffer].temporary)
    return;
  if (current[buffer] < 0) {
    current[buffer] = static_cast<int>(result.residences.size());
    result.residences.push_back({buffer, moment.start, moment.finish});
  }
  StepTrace::Residence &residence = result.residences[current[buffer]];
  residence.until = std::max(residence.until, moment.finish);
}

/// Going back begins a round, in which the loop's own temporaries are new.
void Tracer::moveTo(int position) {
  for (; lastPosition >= position; --lastPosition)
    for (int buffer : bornAt[lastPosition])
      current[buffer] = -1;
  lastPosition = position;
}

void Tracer::skipRounds(const Moment &moment) {
  auto [first, last] = positions[moment.op->id];
  auto fullest = std::max_element(loads.begin() + first, loads.begin() + last) -
                 loads.begin();
  for (int position = first + 1; position <= fullest; ++position)
    for (int buffer : bornAt[position])
      if (timeline.lives[buffer].last >= fullest)
        result.residences.push_back({buffer, moment.start, moment.finish});
}

void Tracer::add(const Moment &moment) {
  const Op &op = *moment.op;
  StepTrace::Span span{op.id, moment.start, moment.finish};
  if (result.firstRuns[op.id].op < 0)
    result.firstRuns[op.id] = span;
  auto [first, last] = positions[op.id];
  switch (moment.kind) {
  case Moment::Kind::Run:
    moveTo(first);
    result.spans.push_back(span);
    forEachBuffer(op, [&](int buffer) { use(buffer, moment); });
    return;
  case Moment::Kind::Enter:
    moveTo(first);
    for (int buffer : bornAt[first])
      use(buffer, moment);
    return;
  case Moment::Kind::Skip:
    result.spans.push_back(span);
    skipRounds(moment);
    return;
  case Moment::Kind::Leave:
    moveTo(last);
    for (int buffer : diesAt[last])
      use(buffer, moment);
    return;
  }
}

StepTrace Tracer::trace() && {
  noteLiveBytes();
  result.firstRuns.resize(positions.size());
  SlowestBlocks slowest;
  Playback playback = play(program.body, slowest, /*keepsMoments=*/true);
  for (const Moment &moment : playback.moments)
    add(moment);
  return std::move(result);
}

StepTrace shardfit::traceStep(const StreamProgram &program) {
  return Tracer(program).trace();
}
