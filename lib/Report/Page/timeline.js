// Joins the charts and the list of buffers to one view, and moves it by wheel, keys and buttons.

function attachWheel(canvas, view) {
  const onWheel = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 16;
    // A pinch arrives as the wheel with Ctrl. The plain wheel is left to scroll the page.
    if (event.ctrlKey || event.metaKey)
      view.zoom(2 ** clamp((-event.deltaY * pixels) / 60, -0.6, 0.6), view.timeAt(event.offsetX));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      view.pan((event.deltaX || event.deltaY) * pixels * view.ticksPerPixel);
    else return;
    event.preventDefault();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function attachKeys(canvas, actions) {
  canvas.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
}

function attachControls(profile, view) {
  const zoomIn = () => view.zoom(2);
  const zoomOut = () => view.zoom(1 / 2);
  const showWhole = () => view.show(0, profile.ticks);
  const goToPeak = () => view.choose(profile.changes[profile.peak]);
  const buttons = { "zoom-in": zoomIn, "zoom-out": zoomOut, "zoom-reset": showWhole, "to-peak": goToPeak };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);

  const move = (direction) => (event) => {
    if (!event.shiftKey) return view.choose(view.moment + (direction * view.length) / 100);
    view.choose(profile.changes[profile.levelAt(view.moment) + direction] ?? view.moment);
  };
  const shared = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: showWhole, p: goToPeak, P: goToPeak };
  attachKeys(byId("memory"), {
    ...shared,
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    Home: () => view.choose(0),
    End: () => view.choose(profile.ticks),
  });
  attachKeys(byId("streams"), {
    ...shared,
    ArrowLeft: () => view.pan(-view.length / 10),
    ArrowRight: () => view.pan(view.length / 10),
  });
  for (const id of ["memory", "streams"]) attachWheel(byId(id), view);

  view.listeners.push(() => {
    byId("zoom-in").disabled = !view.canZoomIn;
    byId("zoom-out").disabled = byId("zoom-reset").disabled = view.isWhole;
    byId("range").textContent = view.isWhole ? "" : `${view.format(view.from)} to ${view.format(view.until)}`;
  });
}

function showTimeline(plan) {
  const profile = new Profile(plan.profile, plan.strings);
  const hasBuffers = profile.buffers.length > 0;
  const hasSpans = profile.lanes.length > 0;
  if (!hasBuffers && !hasSpans) {
    byId("timeline").replaceChildren(byId("timeline-title"), element("p.empty", "The step holds and runs nothing."));
    byId("buffers").hidden = true;
    return;
  }

  const view = new View(profile, byId("memory"));
  const parts = [new MemoryChart(byId("memory"), plan, profile, view)];
  if (hasSpans) parts.push(new StreamChart(byId("streams"), profile, view));
  parts.push(new MomentPanel(profile, view));
  byId("streams").hidden = !hasSpans;
  byId("hint").hidden = !(profile.seconds > 0);
  view.listeners.push(...parts.map((part) => () => part.draw()));
  attachControls(profile, view);
  keepDrawn(byId("memory"), () => view.notify());
}
