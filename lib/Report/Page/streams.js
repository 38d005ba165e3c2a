// What each stream runs, on the time axis of the memory chart.

class StreamChart {
  static LANE_HEIGHT = 24;
  static BAR_HEIGHT = 18;
  /** A span narrower than this, in pixels, only shades the columns that it covers. */
  static LEAST_BOX = 3;
  static LEAST_NAMED_BOX = 40;

  constructor(canvas, profile, view) {
    Object.assign(this, { canvas, profile, view });
    canvas.style.height = `${profile.lanes.length * StreamChart.LANE_HEIGHT}px`;
    const loads = profile.lanes.map((lane) => `${lane.title} is busy for ${formatShare(lane.busy, profile.ticks)}`);
    canvas.setAttribute("aria-label", `The streams over the step. ${loads.join(". ")}.`);
    attachTooltip(canvas, (x, y) => this.describe(x, y));
    this.attachPanning();
    canvas.addEventListener("dblclick", (event) => {
      const span = this.spanAt(event.offsetX, event.offsetY);
      if (span) view.show(span.start - (span.end - span.start), 3 * (span.end - span.start));
    });
  }

  /** A drag pans, and a click chooses a moment. */
  attachPanning() {
    const { canvas, view } = this;
    let grip = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      grip = { x: event.offsetX, from: view.from, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!grip) return;
      grip.hasMoved ||= Math.abs(event.offsetX - grip.x) > 3;
      if (grip.hasMoved) view.show(grip.from + (grip.x - event.offsetX) * view.ticksPerPixel, view.length);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (grip && !grip.hasMoved && event.offsetX >= View.LEFT) view.choose(view.timeAt(event.offsetX));
    });
    canvas.addEventListener("lostpointercapture", () => (grip = null));
  }

  laneAt(y) {
    return this.profile.lanes[Math.floor(y / StreamChart.LANE_HEIGHT)];
  }

  spanAt(x, y) {
    const lane = this.laneAt(y);
    return lane && x >= View.LEFT ? spanNear(lane, this.view.timeAt(x), 2 * this.view.ticksPerPixel) : null;
  }

  describe(x, y) {
    const { profile } = this;
    const lane = this.laneAt(y);
    if (lane && x < View.LEFT)
      return [
        lane.title,
        tooltipPair(note("Busy for"), formatSeconds(profile.toSeconds(lane.busy))),
        tooltipPair(note("Spans"), formatCount(lane.spans.length)),
      ];
    const span = this.spanAt(x, y);
    if (!span) return null;
    return [
      element("span", swatch(lane.key), userText(span.name)),
      span.location && userCode(span.location),
      tooltipPair(note("Starts at"), this.view.format(span.start)),
      tooltipPair(note("Takes"), formatSeconds(profile.toSeconds(span.end - span.start))),
      span.bytes > 0 && tooltipPair(note("Moves"), formatBytes(span.bytes)),
    ];
  }

  draw() {
    const { view, profile } = this;
    const { LANE_HEIGHT, BAR_HEIGHT } = StreamChart;
    const painter = new Painter(this.canvas);
    profile.lanes.forEach((lane, i) => {
      const middle = (i + 0.5) * LANE_HEIGHT;
      painter.text(lane.title, 0, middle, "ink");
      painter.text(formatShare(lane.busy, profile.ticks), View.LEFT - 10, middle, "faint", "right");
      painter.box(View.LEFT, middle - BAR_HEIGHT / 2, view.right - View.LEFT, BAR_HEIGHT, "wash");
      this.drawSpans(painter, lane, middle - BAR_HEIGHT / 2);
    });
    if (!view.shows(view.moment)) return;
    const x = Math.min(view.xOf(view.moment), view.right - 1);
    painter.line([[x, 0], [x, painter.height]], "ink");
  }

  /** The cost of drawing grows with the pixels, not with the spans. */
  drawSpans(painter, lane, top) {
    const { view } = this;
    const coverage = new Float32Array(view.right + 1);
    for (const span of lane.spans) {
      if (span.end < view.from) continue;
      if (span.start > view.until) break;
      const left = Math.max(view.xOf(span.start), View.LEFT);
      const right = Math.min(view.xOf(span.end), view.right);
      if (right - left >= StreamChart.LEAST_BOX) this.drawBox(painter, lane, span, left, right, top);
      else for (let x = Math.floor(left); x < right; ++x) coverage[x] += Math.min(right, x + 1) - Math.max(left, x);
    }
    // The least opacity keeps a lone short span visible.
    coverage.forEach((share, x) => {
      if (share > 0) painter.box(x, top, 1, StreamChart.BAR_HEIGHT, lane.key, clamp(share, 0.2, 1));
    });
  }

  drawBox(painter, lane, span, left, right, top) {
    const { BAR_HEIGHT } = StreamChart;
    const width = right - left;
    const gap = Math.min(width / 12, 1);
    painter.box(left, top, width - gap, BAR_HEIGHT, lane.key);
    if (width < StreamChart.LEAST_NAMED_BOX) return;
    const { context } = painter;
    context.save();
    context.beginPath();
    context.rect(left, top, width - 4, BAR_HEIGHT);
    context.clip();
    painter.text(span.name, left + 4, top + BAR_HEIGHT / 2 + 0.5, "on-span");
    context.restore();
  }
}
