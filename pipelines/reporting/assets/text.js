"use strict";
// Numbers and items as text. An item reaches the page only as a text node, or through `forPlotly`.

const formatter = (options) => new Intl.NumberFormat("en-US", options).format;
const whole = formatter({});
const percent = formatter({ style: "percent", maximumSignificantDigits: 3 });
const evenPercent = formatter({ style: "percent", minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const twoPlaces = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const inWords = new Intl.ListFormat("en-GB");

function decimal(value) {
  if (Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size === 0 || size >= 0.1) return twoPlaces(value);
  return size >= 1e-4 ? value.toPrecision(2) : value.toExponential(1);
}

/** Rounding must not make a rule with exceptions look certain. */
const share = (value) => evenPercent(value < 1 ? Math.min(value, 0.999) : value);

/** Keeps right-to-left text from reordering its neighbours. */
const isolated = (text) => (/[\u0590-\u08ff\ufb1d-\ufeff]/.test(text) ? `\u2068${text}\u2069` : text);
const named = (items) => inWords.format(items.map((item) => `“${isolated(item)}”`));

function sentence(rule) {
  const [left, right] = [named(rule.antecedent), named(rule.consequent)];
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
