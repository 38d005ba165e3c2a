// Device memory over time, stacked by the role of each value.

class MemoryChart {
  static TOP = 24;
  static AXIS_HEIGHT = 24;

  constructor(canvas, plan, profile, view) {
    Object.assign(this, { canvas, plan, profile, view });
    this.peakBytes = profile.totals[profile.peak];
    const needed = Math.max(this.peakBytes, plan.peakDeviceBytes, 1);
    // A far larger budget would flatten the chart.
    this.showsBudget = plan.budgetBytes <= 2 * needed;
    this.topBytes = 1.04 * Math.max(needed, this.showsBudget ? plan.budgetBytes : 0);

    attachTooltip(canvas, (x) => x >= View.LEFT && this.describe(this.momentAt(x)));
    const choose = (event) => view.choose(this.momentAt(event.offsetX));
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      choose(event);
    });
    canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && choose(event));
  }

  /** A column of pixels shows its highest level, so that no spike is lost. */
  levelOfColumn(x) {
    return this.profile.highestLevel(this.view.timeAt(x), this.view.timeAt(x + 1));
  }

  /** A moment of the level that is drawn at `x`. */
  momentAt(x) {
    const column = Math.floor(x);
    return Math.max(this.view.timeAt(column), this.profile.changes[this.levelOfColumn(column)]);
  }

  describe(time) {
    const { layers, totals } = this.profile;
    const level = this.profile.levelAt(time);
    const held = layers.filter(({ bytes }) => bytes[level] > 0).reverse();
    return [
      tooltipPair(this.view.format(time), formatBytes(totals[level])),
      ...held.map(({ role, bytes }) => tooltipPair(note(swatch(role.key), role.title), formatBytes(bytes[level]))),
    ];
  }

  yOf(bytes) {
    return this.bottom - (bytes / this.topBytes) * (this.bottom - MemoryChart.TOP);
  }

  across(bytes) {
    return [[View.LEFT, this.yOf(bytes)], [this.view.right, this.yOf(bytes)]];
  }

  draw() {
    const painter = new Painter(this.canvas);
    this.bottom = painter.height - MemoryChart.AXIS_HEIGHT;
    this.drawAxes(painter);
    this.drawLayers(painter);
    this.drawMoment(painter);
    this.drawLimits(painter);
  }

  drawAxes(painter) {
    for (const { value, label } of byteMarks(0, this.topBytes, 6)) {
      painter.line(this.across(value), "rule");
      painter.text(label, View.LEFT - 10, this.yOf(value), "faint", "right");
    }
    for (const { x, label } of this.view.marks()) {
      painter.line([[x, this.bottom], [x, this.bottom + 4]], "faint");
      const isUnderMoment = this.view.shows(this.view.moment) && Math.abs(x - this.view.xOf(this.view.moment)) < 64;
      if (!isUnderMoment) painter.label(label, x, this.bottom + 13, { color: "faint" });
    }
  }

  /** From the top layer down, each over the one before, so that no seams show. */
  drawLayers(painter) {
    const { context } = painter;
    const { layers, totals } = this.profile;
    const levels = Array.from({ length: this.view.right - View.LEFT }, (_, i) => this.levelOfColumn(View.LEFT + i));
    // Columns that do not fall on the screen's pixels overlap a little.
    const width = Number.isInteger(devicePixelRatio) ? 1 : 1.75;
    const tops = levels.map((level) => totals[level]);
    for (const { role, bytes } of [...layers].reverse()) {
      context.fillStyle = painter.color(role.key);
      levels.forEach((level, i) => {
        const y = this.yOf(tops[i]);
        if (bytes[level] > 0) context.fillRect(View.LEFT + i, y, width, this.bottom - y);
        tops[i] -= bytes[level];
      });
    }
  }

  drawMoment(painter) {
    const { view } = this;
    if (!view.shows(view.moment)) return;
    const x = Math.min(view.xOf(view.moment), view.right - 1);
    painter.line([[x, MemoryChart.TOP], [x, painter.height]], "ink");
    painter.label(view.format(view.moment), x, this.bottom + 13, { color: "card", plate: "ink" });
  }

  drawLimits(painter) {
    const { view, plan, profile } = this;
    const peakTime = profile.changes[profile.peak];
    const peakX = view.xOf(peakTime);
    const bounds = { left: View.LEFT, right: view.right };

    // The labels of the budget and of the peak keep to opposite sides.
    const budgetX = peakX < (View.LEFT + view.right) / 2 ? view.right : View.LEFT;
    const budget = `Budget ${formatBytes(plan.budgetBytes)}`;
    if (this.showsBudget) {
      painter.line(this.across(plan.budgetBytes), "bad", { width: 2, dashes: [7, 4] });
      painter.label(budget, budgetX, this.yOf(plan.budgetBytes) - 12, { ...bounds, color: "bad" });
    } else {
      painter.label(`↑ ${budget}, off the scale`, budgetX, 9, { ...bounds, color: "faint" });
    }

    if (!view.shows(peakTime)) return;
    // The summary counts the gaps between buffers too, so say how the two figures relate.
    const [inUse, withGaps] = [this.peakBytes, plan.peakDeviceBytes].map(formatBytes);
    const hasGaps = plan.peakDeviceBytes > this.peakBytes && inUse !== withGaps;
    painter.label(hasGaps ? `Peak ${inUse} in use, ${withGaps} with gaps` : `Peak ${inUse}`, peakX, 9, bounds);
    painter.dot(peakX, this.yOf(this.peakBytes), 3.5, "ink");
  }
}
