// The step moment by moment, unpacked from the rows that Html.cpp writes. Times are in ticks.

/** From the bottom of the stack up. */
const ROLES = [
  { key: "argument", title: "Argument" },
  { key: "result", title: "Result" },
  { key: "constant", title: "Constant" },
  { key: "computed", title: "Computed" },
  { key: "recomputed", title: "Recomputed" },
  { key: "received", title: "Received" },
  { key: "uploaded", title: "Uploaded" },
  { key: "workspace", title: "Workspace" },
];

/** In the order of `Stream`. */
const STREAMS = [
  { key: "compute", title: "Compute" },
  { key: "node", title: "In node" },
  { key: "network", title: "Network" },
  { key: "upload", title: "Upload" },
  { key: "download", title: "Download" },
  { key: "host", title: "Host CPU" },
];

/** The index of the last of the `sorted` numbers that is not above `value`, or 0. */
function lastUpTo(sorted, value) {
  let low = 0;
  for (let high = sorted.length; high - low > 1; ) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

/** The streams that have spans, each with its spans in order. */
function unpackLanes(rows, strings) {
  const lanes = STREAMS.map((stream) => ({ ...stream, spans: [], busy: 0 }));
  for (const [stream, start, ticks, bytes, name, location] of rows) {
    lanes[stream].spans.push({ start, end: start + ticks, bytes, name: strings[name], location: strings[location] });
    lanes[stream].busy += ticks;
  }
  for (const lane of lanes) lane.spans.sort((a, b) => a.start - b.start);
  return lanes.filter((lane) => lane.spans.length > 0);
}

/** Buffers that differ only in their times, as those of each layer do, share one `value`. */
function unpackBuffers(rows, strings) {
  const values = new Map();
  const buffers = [];
  for (const [role, from, ticks, bytes, name, shape, sharding, location] of rows) {
    if (ticks <= 0) continue;
    const identity = `${role} ${bytes} ${name} ${shape} ${sharding} ${location}`;
    if (!values.has(identity))
      values.set(identity, {
        role: ROLES.find(({ key }) => key === strings[role]),
        bytes,
        name: strings[name],
        shape: strings[shape],
        sharding: strings[sharding],
        location: strings[location],
      });
    buffers.push({ from, until: from + ticks, value: values.get(identity) });
  }
  return buffers;
}

/** Memory is level from each of the `changes` to the next. `totals` and the `bytes` of `layers` hold those levels. */
class Profile {
  constructor({ seconds, ticks, spans, buffers }, strings) {
    this.seconds = seconds;
    this.ticks = ticks;
    this.lanes = unpackLanes(spans, strings);
    this.buffers = unpackBuffers(buffers, strings);

    const changes = new Set([0]);
    for (const { from, until } of this.buffers) changes.add(from).add(until);
    changes.delete(ticks);
    this.changes = Float64Array.from(changes).sort();
    this.totals = new Float64Array(changes.size);
    this.layers = ROLES.flatMap((role) => this.makeLayer(role) ?? []);
    this.peak = this.highestLevel(0, ticks);
  }

  makeLayer(role) {
    const buffers = this.buffers.filter(({ value }) => value.role === role);
    if (buffers.length === 0) return null;
    const bytes = new Float64Array(this.changes.length);
    for (const { from, until, value } of buffers) {
      bytes[this.levelAt(from)] += value.bytes;
      if (until < this.ticks) bytes[this.levelAt(until)] -= value.bytes;
    }
    for (let level = 0; level < bytes.length; ++level) {
      if (level > 0) bytes[level] += bytes[level - 1];
      this.totals[level] += bytes[level];
    }
    return { role, bytes };
  }

  toSeconds(ticks) {
    return (ticks / this.ticks) * this.seconds;
  }

  levelAt(time) {
    return lastUpTo(this.changes, time);
  }

  /** The first of the highest levels from `from` until `until`. */
  highestLevel(from, until) {
    let highest = this.levelAt(from);
    for (let level = highest + 1; this.changes[level] < until; ++level)
      if (this.totals[level] > this.totals[highest]) highest = level;
    return highest;
  }

  /** The values on the device at `time`, each with the `count` of its buffers. */
  valuesAt(time) {
    const counts = new Map();
    for (const { from, until, value } of this.buffers)
      if (from <= time && time < until) counts.set(value, (counts.get(value) ?? 0) + 1);
    return Array.from(counts, ([value, count]) => ({ value, count }));
  }
}

/** The span of a lane that is nearest to `time`, if it is within `reach`. */
function spanNear(lane, time, reach = 0) {
  let nearest = null;
  for (const span of lane.spans) {
    if (span.start > time + reach) break;
    const distance = Math.max(span.start - time, time - span.end + 1, 0);
    if (distance <= reach) [nearest, reach] = [span, distance];
  }
  return nearest;
}
