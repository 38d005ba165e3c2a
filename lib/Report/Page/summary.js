// The head of the page: what was planned, whether it fits, and the main figures.

/** `rows` are pairs of a name and a value, or false. */
function makeFigure(title, value, remark, rows) {
  const details = rows.filter(Boolean).flatMap(([name, text]) => [element("dt", name), element("dd", text)]);
  return element(
    "div.figure",
    element("h2", title),
    element("p.value", value, " ", note(remark)),
    element("dl", ...details),
  );
}

function showVerdict({ fits, peakDeviceBytes: peak, budgetBytes: budget }) {
  const verdict = byId("verdict");
  verdict.style.setProperty("--tone", fits ? "var(--good)" : "var(--bad)");
  if (fits) {
    verdict.append(
      element("strong", "✓ Fits."),
      ` The step needs ${formatBytes(peak)} on each device,`,
      ` which is ${formatShare(peak, budget)} of the budget of ${formatBytes(budget)}.`,
    );
    return;
  }
  verdict.append(
    element("strong", "✕ Does not fit."),
    " The least budget is ",
    element("b", formatBytes(peak)),
    peak < 1024 ? "" : ` (${formatCounted(peak, "byte")})`,
    `, which is ${formatBytes(peak - budget)} over the budget of ${formatBytes(budget)}.`,
    " This page shows the plan with the least peak.",
  );
}

function makeMeasuresFigure({ measures, fits }) {
  const title = fits ? "Done to fit" : "Done to shrink it";
  if (measures.length === 0) return makeFigure(title, "Nothing", fits && "was needed", []);
  const rows = measures.map(({ kind, count, bytes }) => [`${formatCount(count)} ${kind}`, formatBytes(bytes)]);
  const count = sumOf(measures, (measure) => measure.count);
  return makeFigure(title, formatCount(count), count === 1 ? "value" : "values", rows);
}

function showSummary(plan) {
  if (plan.program) document.title = `${plan.program} · Shardfit plan`;
  byId("program").append(userText(plan.program || "Unnamed program"));
  const mesh = plan.mesh && element("span", " (", userText(plan.mesh), ")");
  const hardware = plan.hardware && element("span", ", priced on ", userText(plan.hardware));
  byId("setting").append(formatCounted(plan.devices, "device"), mesh, hardware);
  showVerdict(plan);

  const exposed = plan.exposedTransferSeconds;
  byId("figures").append(
    makeFigure("Peak memory", formatBytes(plan.peakDeviceBytes), `of ${formatBytes(plan.budgetBytes)}`, [
      ["Arguments and results", formatBytes(plan.signatureBytes)],
      plan.constantBytes > 0 && ["Constants", formatBytes(plan.constantBytes)],
      ["Temporaries", formatBytes(plan.arenaBytes)],
      plan.peakHostBytes > 0 && ["Also on the host", formatBytes(plan.peakHostBytes)],
    ]),
    makeFigure("Predicted step", formatSeconds(plan.stepSeconds), "", [
      ["Lower bound", formatSeconds(plan.lowerBoundSeconds)],
      ["Products and convolutions", formatFlops(plan.flops)],
      plan.hasUnknownTripCount && ["Loops of unknown length", "counted once"],
    ]),
    makeFigure("Exposed transfers", formatSeconds(exposed), `${formatShare(exposed, plan.stepSeconds)} of the step`, [
      ["All transfers", formatSeconds(plan.transferSeconds)],
      ["Collectives", formatBytes(plan.collectiveBytes)],
      ["Host copies", formatBytes(plan.hostCopyBytes)],
    ]),
    makeMeasuresFigure(plan),
  );
}
