// What the device holds and runs at the chosen moment.

const bytesOfRow = ({ value, count }) => value.bytes * count;

function describeValue({ value: { role, name, bytes }, count }) {
  const namesRole = name.startsWith(role.key);
  return element(
    "span",
    swatch(role.key),
    !namesRole && `${role.title} `,
    name && userText(name),
    count > 1 && element("span.note.unbroken", ` ${formatCount(count)} × ${formatBytes(bytes)}`),
  );
}

class MomentPanel {
  constructor(profile, view) {
    Object.assign(this, { profile, view });
    const textColumn = (title, field, width, show = userCode) => ({
      title,
      width,
      key: ({ value }) => value[field],
      cell: ({ value }) => show(value[field]),
    });
    this.table = new Table(byId("buffers"), {
      empty: "The device holds nothing at this moment.",
      sortBy: "Size",
      searchText: ({ value }) => [value.role.title, value.name, value.shape, value.sharding, value.location],
      columns: [
        {
          title: "Size",
          width: "var(--amount-width)",
          isNumeric: true,
          key: bytesOfRow,
          cell: (row) => amount(bytesOfRow(row), this.largest, row.value.role.key),
        },
        { title: "Value", key: ({ value }) => `${value.role.title} ${value.name}`, cell: describeValue },
        textColumn("Shape", "shape", "19%"),
        textColumn("Sharding", "sharding", "19%"),
        textColumn("Source", "location", "19%", userLocation),
      ],
    });
  }

  draw() {
    const { profile, view } = this;
    const level = profile.levelAt(view.moment);
    const total = formatBytes(profile.totals[level]);
    const when = view.format(view.moment) + (level === profile.peak && profile.buffers.length > 0 ? ", the peak" : "");
    if (level !== this.level) this.showLevel(level);
    const held = note(`${total} in ${formatCounted(this.count, "buffer")}`);
    byId("buffers-title").replaceChildren(`Buffers at ${when} `, held);

    const slider = byId("memory");
    slider.setAttribute("aria-valuemax", profile.seconds);
    slider.setAttribute("aria-valuenow", profile.toSeconds(view.moment));
    slider.setAttribute("aria-valuetext", `${when}: ${total}`);

    const running = profile.lanes.flatMap((lane) => {
      const span = spanNear(lane, view.moment);
      if (!span) return [];
      const item = element("li", swatch(lane.key), note(`${lane.title} runs `), userText(span.name));
      item.title = span.location;
      return item;
    });
    byId("running").replaceChildren(...running);
  }

  showLevel(level) {
    this.level = level;
    const rows = this.profile.valuesAt(this.view.moment);
    this.count = sumOf(rows, (row) => row.count);
    this.largest = maxOf(rows, bytesOfRow);
    this.table.show(rows);
    const keys = this.profile.layers.map(({ role, bytes }) =>
      element("li", swatch(role.key), `${role.title} `, note(formatBytes(bytes[level]))),
    );
    byId("legend").replaceChildren(...keys);
  }
}
