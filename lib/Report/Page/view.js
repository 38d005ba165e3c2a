// The time axis that memory and streams share: the stretch that is shown, and the chosen moment.

class View {
  /** The room for the labels on the left, in pixels. */
  static LEFT = 104;
  static LEAST_TICKS = 1000;

  constructor(profile, container) {
    this.profile = profile;
    this.container = container;
    this.from = 0;
    this.length = profile.ticks;
    this.moment = profile.changes[profile.peak];
    this.listeners = [];
    this.isDirty = false;
    this.measure();
  }

  get until() {
    return this.from + this.length;
  }

  get ticksPerPixel() {
    return this.length / (this.right - View.LEFT);
  }

  get isWhole() {
    return this.length === this.profile.ticks;
  }

  get canZoomIn() {
    return this.profile.seconds > 0 && this.length > View.LEAST_TICKS;
  }

  /** Reads the width once a frame, since reading it may lay out the page. */
  measure() {
    this.right = Math.max(this.container.clientWidth, View.LEFT + 1);
  }

  xOf(time) {
    return View.LEFT + (time - this.from) / this.ticksPerPixel;
  }

  timeAt(x) {
    return this.from + (clamp(x, View.LEFT, this.right) - View.LEFT) * this.ticksPerPixel;
  }

  shows(time) {
    return this.from <= time && time <= this.until;
  }

  /** As exact as the zoom calls for. */
  format(time) {
    const seconds = (ticks) => this.profile.toSeconds(ticks);
    return formatInstant(seconds(time), seconds(this.length) / 200, seconds(this.until));
  }

  /** The marks of the axis, as `{x, label}`. */
  marks() {
    const { profile } = this;
    const count = (this.right - View.LEFT) / 90;
    return timeMarks(profile.toSeconds(this.from), profile.toSeconds(this.until), count).map(({ value, label }) => ({
      x: this.xOf(value && (value / profile.seconds) * profile.ticks),
      label,
    }));
  }

  show(from, length) {
    if (!(this.profile.seconds > 0)) return;
    this.length = clamp(length, View.LEAST_TICKS, this.profile.ticks);
    this.from = clamp(from, 0, this.profile.ticks - this.length);
    this.changed();
  }

  pan(ticks) {
    this.show(this.from + ticks, this.length);
  }

  /** Keeps `anchor` where it is on the screen. */
  zoom(factor, anchor = this.shows(this.moment) ? this.moment : this.from + this.length / 2) {
    const length = clamp(this.length / factor, View.LEAST_TICKS, this.profile.ticks);
    this.show(anchor - ((anchor - this.from) * length) / this.length, length);
  }

  choose(time) {
    this.moment = clamp(Math.floor(time), 0, this.profile.ticks - 1);
    if (Math.abs(clamp(this.moment, this.from, this.until) - this.moment) > 1)
      this.show(this.moment - this.length / 2, this.length);
    this.changed();
  }

  /** Tells the listeners once a frame, however many events arrive. */
  changed() {
    if (this.isDirty) return;
    this.isDirty = true;
    requestAnimationFrame(() => this.notify());
  }

  notify() {
    this.isDirty = false;
    this.measure();
    for (const listener of this.listeners) listener();
  }
}
