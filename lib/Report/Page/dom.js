// Builds elements. Strings always become text nodes, never markup.

const byId = (id) => document.getElementById(id);

/** `name` is a tag with optional classes, as in `span.note`. Children that are false or empty are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length > 0) node.className = classes.join(" ");
  node.append(...children.filter(Boolean));
  return node;
}

const userText = (text) => element("bdi", text);
const userCode = (text) => element("bdi.code", text);
/** Wraps after a slash, rather than inside a file name or a line number. */
const userLocation = (text) => element("bdi.code", ...text.split(/(?<=\/)/).flatMap((part) => [part, element("wbr")]));
const note = (...children) => element("span.note", ...children);

/** `color` names a variable of the style sheet. */
function painted(name, color) {
  const node = element(name);
  node.style.background = `var(--${color})`;
  return node;
}

const swatch = (color) => painted("span.swatch", color);

/** A size, after a bar that compares it with the largest of its column. */
function amount(bytes, largest, color) {
  const bar = painted("span", color);
  bar.style.width = `${largest > 0 ? (100 * Math.max(bytes, 0)) / largest : 0}%`;
  const node = element("span.amount", element("span.bar", bar), element("span", formatBytes(bytes)));
  node.title = formatCounted(bytes, "byte");
  return node;
}

/** While the pointer is over `target`, shows the lines that `describe` gives for its position, if any. */
function attachTooltip(target, describe) {
  const tooltip = byId("tooltip");
  const hide = () => (tooltip.hidden = true);
  target.addEventListener("pointermove", (event) => {
    const lines = event.buttons ? null : describe(event.offsetX, event.offsetY);
    if (!lines) return hide();
    tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", line)));
    tooltip.hidden = false;
    const beside = (pointer, size, room) =>
      Math.max(pointer + size + 20 > room ? pointer - size - 14 : pointer + 14, 0);
    const left = beside(event.clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
    const top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
    tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
  });
  for (const type of ["pointerleave", "pointerdown", "keydown", "wheel"])
    target.addEventListener(type, hide, { passive: true });
}

const tooltipPair = (name, value) => element("div.pair", name, element("span", value));
