// Saves rows as a CSV file that a spreadsheet opens safely.

// Where a spreadsheet would start a formula. Some split cells at semicolons and tabs, whatever the quotes say.
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g;

function csvCell(value) {
  if (Number.isFinite(value)) return String(value);
  if (Number.isNaN(value)) return "";
  const text = typeof value === "number" ? String(value).replace("Infinity", "inf") : value;
  return `"${text.replace(FORMULA_START, "$1'").replaceAll('"', '""')}"`;
}

/** An item that holds a comma is quoted, so that it cannot be taken for two. */
const listed = (items) => items.map((item) => (item.includes(",") ? `"${item}"` : item)).join(", ");

/** Every column, with numbers at full precision. If items have labels, each column of items is followed by one of labels. */
function csvOf(names, rows) {
  const columns = names.flatMap((name) => {
    if (name !== "item" && !LISTS.includes(name)) return [[name, (row) => row[name]]];
    const spelled = (spell) => (row) => (name === "item" ? spell(row.item) : listed(row[name].map(spell)));
    const labelled = [`${name}_label`, spelled((item) => labels.get(item) ?? item)];
    return [[name, spelled(String)], ...(labels.size ? [labelled] : [])];
  });
  const lines = [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, cell]) => csvCell(cell(row))))];
  return lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

function download(fileName, text) {
  // Without the byte order mark, Excel would not read the file as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
