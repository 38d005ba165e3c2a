// Drawing that the charts share.

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** Calls `draw` once the canvas has a size, and whenever that or the colours change. */
function keepDrawn(canvas, draw) {
  new ResizeObserver(draw).observe(canvas);
  darkScheme.addEventListener("change", draw);
}

/** Clears a canvas and draws on it, in CSS pixels. Colours name variables of the style sheet. */
class Painter {
  constructor(canvas) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.style = getComputedStyle(canvas);
    this.colors = {};
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `11.5px ${this.style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  color(name) {
    return (this.colors[name] ??= this.style.getPropertyValue(`--${name}`));
  }

  box(x, y, width, height, color, opacity = 1) {
    this.context.fillStyle = this.color(color);
    this.context.globalAlpha = opacity;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  /** Through `points`, each `[x, y]`, and on whole pixels so that it is sharp. */
  line(points, color, { width = 1, dashes = [] } = {}) {
    const { context } = this;
    const snap = (position) => Math.floor(position) + (width % 2) / 2;
    context.strokeStyle = this.color(color);
    context.lineWidth = width;
    context.setLineDash(dashes);
    context.beginPath();
    for (const [x, y] of points) context.lineTo(snap(x), snap(y));
    context.stroke();
  }

  dot(x, y, radius, color) {
    for (const [size, fill] of [[radius + 1.5, "card"], [radius, color]]) {
      this.context.fillStyle = this.color(fill);
      this.context.beginPath();
      this.context.arc(x, y, size, 0, 2 * Math.PI);
      this.context.fill();
    }
  }

  widthOf(text) {
    return this.context.measureText(text).width;
  }

  text(text, x, y, color, align = "left") {
    this.context.fillStyle = this.color(color);
    this.context.textAlign = align;
    this.context.fillText(text, x, y);
  }

  /** Text on a plate, centred on `x` as far as `left` and `right` allow. Returns the middle of the plate. */
  label(text, x, y, { left = 0, right = this.width, color = "ink", plate = "card" }) {
    const width = this.widthOf(text) + 10;
    const middle = clamp(x, left + width / 2, right - width / 2);
    this.context.fillStyle = this.color(plate);
    this.context.beginPath();
    this.context.roundRect(middle - width / 2, y - 8, width, 16, 4);
    this.context.fill();
    this.text(text, middle, y + 0.5, color, "center");
    return middle;
  }
}
