// A table that sorts and filters all of its rows, but builds only the first ones.

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Fills `section`. A column has a `title`, a `cell(row)`, and optionally a `width`, `isNumeric`, and a `key(row)` to
 * sort by. With `searchText(row)` the table gets a filter. `empty` stands in for a table with no rows.
 */
class Table {
  static ROWS_ADDED = 100;

  constructor(section, { columns, empty, sortBy, searchText, isCurrent, firstRows = 12 }) {
    Object.assign(this, { columns, searchText, isCurrent, limit: firstRows, rows: [] });
    this.sortColumn = columns.find((column) => column.title === sortBy);
    this.isDescending = true;

    this.headers = columns.map((column) => this.makeHeader(column));
    this.body = element("tbody");
    const table = element("table", element("thead", element("tr", ...this.headers)), this.body);
    table.setAttribute("aria-labelledby", section.getAttribute("aria-labelledby"));
    this.scroller = element("div.scroller", table);
    this.empty = element("p.empty", empty);
    this.status = note();
    this.moreButton = element("button", "Show more");
    this.moreButton.addEventListener("click", () => {
      this.limit += Table.ROWS_ADDED;
      this.render();
    });
    this.footer = element("p.more", this.moreButton, this.status);
    section.append(this.scroller, this.empty, this.footer);

    if (!searchText) return;
    this.filter = Object.assign(element("input"), { type: "search", placeholder: "Filter" });
    this.filter.setAttribute("aria-label", `Filter the ${section.id}`);
    this.filter.addEventListener("input", () => this.render());
    section.querySelector(".heading").append(this.filter);
  }

  makeHeader(column) {
    const header = element(column.isNumeric ? "th.numeric" : "th");
    header.scope = "col";
    header.style.width = column.width ?? "";
    header.append(column.key ? element("button", column.title) : column.title);
    header.firstElementChild?.addEventListener("click", () => {
      this.isDescending = this.sortColumn === column ? !this.isDescending : Boolean(column.isNumeric);
      this.sortColumn = column;
      this.render();
    });
    return header;
  }

  show(rows) {
    this.rows = rows;
    this.render();
  }

  /** The rows that hold every word of the filter, in order. */
  selectRows() {
    const words = this.filter?.value.toLowerCase().match(/\S+/g);
    const rows = this.rows.filter((row) => {
      const text = words && this.searchText(row).join(" ").toLowerCase();
      return !words || words.every((word) => text.includes(word));
    });
    if (!this.sortColumn) return rows;
    const { key, isNumeric } = this.sortColumn;
    const compare = isNumeric ? (a, b) => a - b : collator.compare;
    const sign = this.isDescending ? -1 : 1;
    return rows.sort((a, b) => sign * compare(key(a), key(b)));
  }

  makeRow(row) {
    const cells = this.columns.map((column) => element(column.isNumeric ? "td.numeric" : "td", column.cell(row)));
    const node = element("tr", ...cells);
    if (this.isCurrent?.(row)) node.setAttribute("aria-current", "true");
    return node;
  }

  render() {
    const rows = this.selectRows();
    const shown = rows.slice(0, this.limit);
    this.body.replaceChildren(...shown.map((row) => this.makeRow(row)));
    this.headers.forEach((header, i) => {
      if (this.columns[i] !== this.sortColumn) header.removeAttribute("aria-sort");
      else header.setAttribute("aria-sort", this.isDescending ? "descending" : "ascending");
    });

    const isEmpty = this.rows.length === 0;
    this.scroller.hidden = isEmpty;
    this.empty.hidden = !isEmpty;
    if (this.filter) this.filter.hidden = isEmpty;
    this.footer.hidden = shown.length === this.rows.length;
    this.moreButton.hidden = shown.length === rows.length;
    const filteredOut = this.rows.length - rows.length;
    this.status.textContent =
      `${formatCount(shown.length)} of ${formatCounted(rows.length, "row")}` +
      (filteredOut > 0 ? `; the filter hides ${formatCount(filteredOut)} more` : "");
  }
}
