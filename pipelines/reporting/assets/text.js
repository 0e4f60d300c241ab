// Numbers and items as text. An item reaches the page only as a text node, or through `forPlotly`.

const formatter = (options) => new Intl.NumberFormat("en-US", options).format;
const whole = formatter({});
const percent = formatter({ style: "percent", maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const inWords = new Intl.ListFormat("en-GB");
const TWO_PLACES = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
const TWO_FIGURES = { minimumSignificantDigits: 2, maximumSignificantDigits: 2 };
const THREE_FIGURES = { minimumSignificantDigits: 3, maximumSignificantDigits: 3 };
const orDash = (format) => (value) => (Number.isNaN(value) ? "–" : format(value));
const counted = (count, noun) => `${whole(count)} ${count === 1 ? noun.replace(/s$/, "") : noun}`;

function decimalFormat(roundingMode) {
  const [large, small, tiny] = [TWO_PLACES, TWO_FIGURES, { ...TWO_FIGURES, notation: "scientific" }].map((digits) =>
    formatter({ ...digits, roundingMode }),
  );
  return orDash((value) => {
    const size = Math.abs(value);
    return (size === 0 || size >= 0.1 ? large : size >= 1e-4 ? small : tiny)(value).toLowerCase();
  });
}

// A figure that is given back as a threshold must keep the row that it was read from. So measures are rounded down,
// and p-values, whose threshold is a maximum, are rounded up.
const roundedDownPercent = formatter({ style: "percent", ...THREE_FIGURES, roundingMode: "floor" });
const share = orDash((value) => (value ? roundedDownPercent(value) : "0%"));
const decimal = decimalFormat("floor");
const probability = decimalFormat("ceil");
const amount = orDash(formatter(TWO_PLACES));
const signed = formatter({ ...THREE_FIGURES, signDisplay: "exceptZero" });
const points = orDash((change) => `${change ? signed(change * 100) : 0} pt`);

const data = JSON.parse(document.getElementById("data").textContent);
const labels = new Map(data.labels);

/** Two items may have one label, so the item itself is always part of the name. */
const nameOf = (item) => (labels.has(item) ? `${labels.get(item)} (${item})` : item);

const labelUses = new Map();
for (const label of labels.values()) labelUses.set(label, (labelUses.get(label) ?? 0) + 1);

/** Where room is short, a label that no other item has stands alone. */
const shortNameOf = (item) => (labelUses.get(labels.get(item)) === 1 ? labels.get(item) : nameOf(item));

function chip(item) {
  const parts = labels.has(item) ? [element("bdi", {}, labels.get(item)), " ", element("small", {}, item)] : [item];
  return element("bdi", { className: "item" }, ...parts);
}

const chips = (items) => items.flatMap((item) => [chip(item), " "]);

/** Keeps right-to-left text from reordering its neighbours. */
const isolated = (text) => (/[\u0590-\u08ff\ufb1d-\ufeff]/.test(text) ? `\u2068${text}\u2069` : text);
const named = (items) => inWords.format(items.map((item) => `“${isolated(shortNameOf(item))}”`));

function sentence(rule) {
  const [left, right] = [named(rule.antecedent), named(rule.consequent)];
  if (!rule.antecedent_count) return `No basket holds ${left}.`;
  if (!rule.count) return `Of the ${counted(rule.antecedent_count, "baskets")} with ${left}, none holds ${right}.`;
  const start = rule.antecedent_count === 1
    ? `The one basket with ${left} also holds`
    : `Of the ${whole(rule.antecedent_count)} baskets with ${left}, ${share(rule.confidence)} also hold`;
  return `${start} ${right}: ${decimal(rule.lift)} times the rate among all baskets.`;
}

const segmenter = new Intl.Segmenter();
const letters = (text) => Array.from(segmenter.segment(text), (part) => part.segment);
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = (text) => ruler.measureText(text).width;

/** How many of the letters, from the first on, fit in a width. */
function fitting(parts, pixels) {
  let used = 0;
  const first = parts.findIndex((part) => (used += widthOf(part)) > pixels);
  return first < 0 ? parts.length : Math.max(first, 1);
}

/** Cuts out the middle, since long names often differ only at their ends. */
function shortened(text, pixels) {
  if (widthOf(text) <= pixels) return text;
  const parts = letters(text);
  const room = (pixels - widthOf("…")) / 2;
  const tail = fitting([...parts].reverse(), room);
  return `${parts.slice(0, fitting(parts, room)).join("")}…${parts.slice(-tail).join("")}`;
}

/** Breaks at blanks where it can. The last line takes all that is left, shortened. */
function wrapped(text, pixels, mostLines) {
  const lines = [];
  let rest = letters(text);
  while (lines.length < mostLines - 1) {
    const end = fitting(rest, pixels);
    if (end === rest.length) break;
    const blank = rest.lastIndexOf(" ", end);
    lines.push(rest.slice(0, blank > 0 ? blank : end).join(""));
    rest = rest.slice(blank > 0 ? blank + 1 : end);
  }
  return [...lines, shortened(rest.join(""), pixels)];
}

/** Plotly reads tags and entities in every text. */
const forPlotly = (lines) =>
  lines.map((line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")).join("<br>");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);
