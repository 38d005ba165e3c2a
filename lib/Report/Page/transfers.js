// The collectives with their causes, and the totals of all transfers.

const transferName = (row) => `${row.kind} ${row.axes}`.trim();

function transferColumns(rows, title, width) {
  const largest = maxOf(rows, (row) => row.bytes);
  return [
    {
      title: "Bytes",
      width: "var(--amount-width)",
      isNumeric: true,
      key: (row) => row.bytes,
      cell: (row) => amount(row.bytes, largest, "accent"),
    },
    { title: "Runs", width: "64px", isNumeric: true, key: (row) => row.count, cell: (row) => formatCount(row.count) },
    { title, width, key: transferName, cell: (row) => userCode(transferName(row)) },
  ];
}

/** A line that every layer runs has the origins of every layer, so all but the first are folded away. */
function describeOrigins(origins) {
  const mostShown = 2;
  const list = (some) => some.flatMap((origin, i) => [i > 0 && "; ", userText(origin)]);
  if (origins.length <= mostShown) return origins.length > 0 && element("div.note", "because of ", ...list(origins));
  const details = element(
    "details.note",
    element("summary", "because of ", userText(origins[0]), ` and ${formatCount(origins.length - 1)} more`),
  );
  const unfold = () => details.append(...origins.slice(1).map((origin) => element("div", userText(origin))));
  details.addEventListener("toggle", unfold, { once: true });
  return details;
}

function describeCause(row) {
  if (!row.from) return note("The op itself needs elements of other devices.");
  const side = (name, sharding, origins) => [note(name), element("div", userCode(sharding), describeOrigins(origins))];
  return element("div.cause", ...side("from ", row.from, row.fromOrigins), ...side("to ", row.to, row.toOrigins));
}

function showCollectives({ collectives, strings }) {
  const lookUp = (numbers) => numbers.map((number) => strings[number]);
  const rows = collectives.map((row) => ({
    ...row,
    fromOrigins: lookUp(row.fromOrigins),
    toOrigins: lookUp(row.toOrigins),
  }));
  new Table(byId("collectives"), {
    empty: "The step has no collectives.",
    sortBy: "Bytes",
    firstRows: 8,
    searchText: (row) => [transferName(row), row.location, row.from, row.to, ...row.fromOrigins, ...row.toOrigins],
    columns: [
      ...transferColumns(rows, "Collective", "20%"),
      { title: "Source", width: "19%", key: (row) => row.location, cell: (row) => userLocation(row.location) },
      { title: "Cause", cell: describeCause },
    ],
  }).show(rows);
}

function showTransfers({ transfers }) {
  new Table(byId("transfers"), {
    empty: "The step has no transfers.",
    sortBy: "Bytes",
    columns: transferColumns(transfers, "Transfer"),
  }).show(transfers);
}
