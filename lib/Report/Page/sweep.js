// What each budget costs in time. A point holds from its budget up to the next point's.

const describeMeasure = ({ kind, count, bytes }) => `${formatCount(count)} ${kind} (${formatBytes(bytes)})`;

class SweepChart {
  static LEFT = 104;
  static TOP = 24;
  static AXIS_HEIGHT = 24;

  /** `points` go from the largest budget down. */
  constructor(canvas, points, budget) {
    Object.assign(this, { canvas, points, budget });
    const least = points.at(-1).budgetBytes;
    const most = points[0].budgetBytes;
    // A budget far from the points would squeeze them together, so its mark stays at the edge.
    const reach = most - least || 1;
    const isNear = least - reach <= budget && budget <= most + reach;
    const [low, high] = isNear ? [Math.min(least, budget), Math.max(most, budget)] : [least, most];
    const margin = 0.08 * (high - low || 1);
    [this.lowBytes, this.highBytes] = [Math.max(low - margin, 0), high + margin];

    const times = points.map((point) => point.stepSeconds);
    const [quickest, slowest] = [Math.min(...times), Math.max(...times)];
    const spread = slowest - quickest || slowest || 1;
    [this.lowSeconds, this.highSeconds] = [Math.max(quickest - 0.2 * spread, 0), slowest + 0.1 * spread];

    attachTooltip(canvas, (x) => x >= SweepChart.LEFT && this.describe(x));
    keepDrawn(canvas, () => this.draw());
  }

  xOf(bytes) {
    const share = clamp((bytes - this.lowBytes) / (this.highBytes - this.lowBytes), 0, 1);
    return SweepChart.LEFT + share * (this.right - SweepChart.LEFT);
  }

  yOf(seconds) {
    const share = (seconds - this.lowSeconds) / (this.highSeconds - this.lowSeconds);
    return this.bottom - share * (this.bottom - SweepChart.TOP);
  }

  describe(x) {
    // The slack lets the left half of a dot count as its point.
    const point = this.points.find(({ budgetBytes }) => this.xOf(budgetBytes) <= x + 4);
    if (!point) return [`Nothing fits below ${formatBytes(this.points.at(-1).budgetBytes)}`];
    return [
      tooltipPair(`From ${formatBytes(point.budgetBytes)}`, formatSeconds(point.stepSeconds)),
      ...point.measures.map(describeMeasure),
    ];
  }

  draw() {
    const { LEFT, TOP, AXIS_HEIGHT } = SweepChart;
    const painter = new Painter(this.canvas);
    const right = (this.right = painter.width - 1);
    const bottom = (this.bottom = painter.height - AXIS_HEIGHT);

    const leastX = this.xOf(this.points.at(-1).budgetBytes);
    painter.box(LEFT, TOP, leastX - LEFT, bottom - TOP, "wash");
    for (const { value, label } of timeMarks(this.lowSeconds, this.highSeconds, 5)) {
      painter.line([[LEFT, this.yOf(value)], [right, this.yOf(value)]], "rule");
      painter.text(label, LEFT - 10, this.yOf(value), "faint", "right");
    }
    painter.line([[LEFT, bottom], [right, bottom]], "faint");
    for (const { value, label } of byteMarks(this.lowBytes, this.highBytes, (right - LEFT) / 90)) {
      painter.line([[this.xOf(value), bottom], [this.xOf(value), bottom + 4]], "faint");
      painter.label(label, this.xOf(value), bottom + 14, { color: "faint" });
    }

    const corners = this.points.map((point) => [this.xOf(point.budgetBytes), this.yOf(point.stepSeconds)]);
    const steps = corners.flatMap(([x, y], i) => [[i > 0 ? corners[i - 1][0] : right, y], [x, y]]);
    painter.line(steps, "accent", { width: 2 });
    this.drawBudget(painter);
    if (leastX - LEFT > painter.widthOf("No fit") + 12)
      painter.label("No fit", (LEFT + leastX) / 2, bottom - 12, { color: "faint", plate: "wash" });
    for (const [x, y] of corners) painter.dot(x, y, 3.5, "accent");
  }

  drawBudget(painter) {
    const x = this.xOf(this.budget);
    const isOffScale = this.budget < this.lowBytes || this.budget > this.highBytes;
    const text = `Budget ${formatBytes(this.budget)}${isOffScale ? ", off the scale" : ""}`;
    painter.line([[x, SweepChart.TOP - 4], [x, this.bottom]], "bad", { width: 2, dashes: [7, 4] });
    painter.label(text, x, 9, { left: SweepChart.LEFT, color: "bad" });
  }
}

function showSweep({ sweep, budgetBytes }) {
  if (sweep.length > 1) new SweepChart(byId("sweep-chart"), sweep, budgetBytes);
  else byId("sweep-chart").remove();

  const current = sweep.find((point) => point.budgetBytes <= budgetBytes);
  const quickest = Math.min(...sweep.map((point) => point.stepSeconds));
  const describeLoss = ({ stepSeconds }) =>
    stepSeconds > quickest ? `+${formatShare(stepSeconds - quickest, quickest)}`.replace("+<", "<") : note("quickest");
  const describeWork = (point) =>
    element(
      "span",
      ...point.measures.flatMap((measure, i) => [i > 0 && ", ", element("span.unbroken", describeMeasure(measure))]),
      point.measures.length === 0 && note("Nothing but the order of the ops"),
      " ",
      point === current && element("span.tag.good", "this budget"),
    );
  const numeric = (title, cell) => ({ title, cell, width: "104px", isNumeric: true });
  new Table(byId("sweep"), {
    empty: "No other budgets were planned.",
    firstRows: Math.max(12, sweep.indexOf(current) + 1),
    isCurrent: (point) => point === current,
    columns: [
      numeric("From budget", (point) => formatBytes(point.budgetBytes)),
      numeric("Step", (point) => formatSeconds(point.stepSeconds)),
      numeric("Slower by", describeLoss),
      { title: "Done to fit", cell: describeWork },
    ],
  }).show(sweep);
}
