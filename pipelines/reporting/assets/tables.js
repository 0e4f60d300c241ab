// The tables that sort, filter and turn pages.

/** The rows in groups, in the order of each group's first row. With no column to group by, each row is a group. */
function grouped(rows, column = "number") {
  const groups = new Map();
  for (const row of rows) (groups.get(row[column]) ?? groups.set(row[column], []).get(row[column])).push(row);
  return groups;
}

/** Sends `change` when what it shows has changed, and `leave` before it takes the reader from elsewhere on the page. */
class Listing extends EventTarget {
  constructor(name, table) {
    super();
    const root = document.getElementById(`${name}-table`);
    Object.assign(this, { name, table, root, kind: KINDS[name], rows: rowsOf(table) });
    this.columns = this.kind.columns(table);
    this.allGroups = grouped(this.rows, this.kind.groupedBy);
    this.headers = this.columns.map((column) =>
      element("th", { scope: "col", className: column.isText ? "text" : "" }, button({ onclick: () => this.sortBy(column) }, column.title)),
    );
    this.part("thead").append(element("tr", {}, ...this.headers));

    const form = this.part("form");
    this.filters = new Filters(form, name, table, this.rows);
    form.addEventListener("input", () => this.show({ page: 0, marked: null }));
    form.addEventListener("submit", (event) => event.preventDefault());
    this.part("[data-clear]").addEventListener("click", () => this.show({ filters: {}, page: 0, marked: null }));
    this.part("[data-download]").addEventListener("click", () => download(`${name}.csv`, csvOf(table.columns, this.groups.flat())));
    this.steps = root.querySelectorAll("[data-step]");
    for (const step of this.steps) step.addEventListener("click", () => this.turnTo(this.view.page + +step.dataset.step));

    const { risesFirst } = this.columns.find((column) => column.name === this.kind.sortedBy);
    this.firstView = { filters: {}, sortedBy: this.kind.sortedBy, isRising: risesFirst, page: 0, marked: null };
    this.show(this.firstView);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  /** `view` is all that decides what the table shows, so that Back can restore it. This changes some of it. */
  show(changes) {
    if (changes.filters) this.filters.values = changes.filters;
    this.view = { ...this.view, ...changes, filters: this.filters.values };
    this.passing = this.filters.passing();
    this.groups = this.sortedGroups();
    if (!this.hasPage(this.view.page)) this.view.page = 0;
    this.render();
    this.dispatchEvent(new Event("change"));
  }

  /** Ties keep the order of the result, and an undefined measure goes last either way. */
  sortedGroups() {
    const { value } = this.columns.find((column) => column.name === this.view.sortedBy);
    const sign = this.view.isRising ? 1 : -1;
    const rows = this.passing
      .map((row) => [value(row), row])
      .sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b)))
      .map(([, row]) => row);
    return [...grouped(rows, this.kind.groupedBy).values()].map((group) => group.sort((a, b) => a.number - b.number));
  }

  sortBy({ name, risesFirst }) {
    this.show({ sortedBy: name, isRising: name === this.view.sortedBy ? !this.view.isRising : risesFirst, page: 0 });
  }

  hasPage(page) {
    return page === 0 || (page > 0 && page * this.kind.perPage < this.groups.length);
  }

  turnTo(page) {
    if (this.hasPage(page)) this.show({ page });
  }

  /** Takes the reader to the table, with only these filters. */
  open(filters) {
    this.dispatchEvent(new Event("leave"));
    this.show({ filters, page: 0, marked: null });
    goTo(this.root);
  }

  /** Takes the reader to one row. Filters that would hide it are cleared. */
  reveal(row) {
    this.dispatchEvent(new Event("leave"));
    if (!this.passing.includes(row)) this.show({ filters: {} });
    const place = this.groups.findIndex((group) => group.includes(row));
    this.show({ page: Math.floor(place / this.kind.perPage), marked: row.number });
    goTo(this.part("[aria-current]"), "center");
  }

  /** On paper there are no pages to turn, so every row that passes is shown. */
  render(forPrint = false) {
    const { page, sortedBy, isRising } = this.view;
    const start = forPrint ? 0 : page * this.kind.perPage;
    const groups = forPrint ? this.groups : this.groups.slice(start, start + this.kind.perPage);
    const body = this.part("tbody");
    body.replaceChildren();
    for (const group of groups) body.append(...group.map((row) => this.line(row, group)));
    for (const [place, header] of this.headers.entries()) {
      if (this.columns[place].name === sortedBy) header.setAttribute("aria-sort", isRising ? "ascending" : "descending");
      else header.removeAttribute("aria-sort");
    }
    this.part("[role=status]").textContent = groups.length ? this.whichRows(start, groups.length) : this.whyEmpty();
    this.part(".filters-in-words").textContent = `Filters: ${this.filters.active.map(({ words }) => words).join("; ") || "none"}`;
    this.part("[data-download]").textContent = `Download ${counted(this.passing.length, "rows")} as CSV`;
    // A button that is truly disabled would drop the keyboard's focus.
    for (const step of this.steps) step.setAttribute("aria-disabled", !this.hasPage(page + +step.dataset.step));
  }

  whichRows(start, shown) {
    const among = this.passing.length < this.rows.length ? ` that match, among ${whole(this.allGroups.size)}` : "";
    return `${this.kind.groupedBy ? "Baskets " : ""}${whole(start + 1)}–${whole(start + shown)} of ${whole(this.groups.length)}${among}`;
  }

  whyEmpty() {
    const [held, total] = [this.rows.length, this.table.total];
    const cut = held < total ? ` This page holds only ${whole(held)} of the result's ${counted(total, this.name)}.` : "";
    return `No ${this.name} match. ${this.filters.whyEmpty()}${cut}`;
  }

  line(row, group) {
    const cells = this.columns.map((column) => {
      const content = column.name === this.kind.groupedBy ? this.groupName(row, group) : column.cell(row);
      const cell = element("td", { className: `${column.name}${column.isText ? " text" : ""}` }, ...content);
      if (!column.isText || column.name === "because") cell.dataset.label = column.title;
      return cell;
    });
    const line = element("tr", { className: row === group.at(-1) ? "" : "continues" }, ...cells);
    if (row.number === this.view.marked) line.setAttribute("aria-current", "true");
    return line;
  }

  /** Only a group's first row names it, and says if filters hide some of the others. */
  groupName(row, group) {
    if (row !== group[0]) return [];
    const key = row[this.kind.groupedBy];
    const { length } = this.allGroups.get(key);
    return [element("bdi", {}, key), ...(group.length < length ? [element("small", {}, ` ${group.length} of its ${length}`)] : [])];
  }
}

/** Moves the keyboard's focus too. */
function goTo(target, block = "start") {
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block });
}
