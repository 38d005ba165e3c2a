// Changes that only the user can make.

function showRemedies({ remedies, fits, peakDeviceBytes, budgetBytes }) {
  // They are what the reader of a plan that does not fit came for.
  if (!fits) byId("summary").after(byId("remedies"));

  const baseline = fits ? "the program as written, with no budget" : "the leanest plan, which this page shows";
  byId("remedies-title").after(element("span.note", `Against ${baseline}`));

  const largest = maxOf(remedies, (remedy) => remedy.savedBytes);
  const isEnough = (remedy) => !fits && remedy.savedBytes >= peakDeviceBytes - budgetBytes;
  const describe = (remedy) =>
    element(
      "div",
      userText(remedy.text),
      " ",
      isEnough(remedy) && element("span.tag.good", remedy.isEstimate ? "may be enough" : "enough to fit"),
      remedy.caveat && element("div.note", userText(remedy.caveat)),
      remedy.location && element("div.note", userLocation(remedy.location)),
    );
  new Table(byId("remedies"), {
    empty: "No such change was found.",
    columns: [
      {
        title: "Saves",
        width: "var(--amount-width)",
        isNumeric: true,
        key: (remedy) => remedy.savedBytes,
        cell: (remedy) => amount(remedy.savedBytes, largest, "accent"),
      },
      { title: "Change", cell: describe },
      {
        title: "Time added",
        width: "108px",
        isNumeric: true,
        key: (remedy) => remedy.addedSeconds,
        cell: (remedy) => formatAddedSeconds(remedy.addedSeconds),
      },
      {
        title: "Results",
        width: "88px",
        cell: (remedy) => (remedy.changesResults ? element("b.bad", "change") : "same"),
      },
      { title: "Figures", width: "88px", cell: (remedy) => (remedy.isEstimate ? element("i", "estimate") : "planned") },
    ],
  }).show(remedies);
}
