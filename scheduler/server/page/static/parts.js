// What several views show alike.

import { h } from "./dom.js";

const NUMBERS = new Intl.NumberFormat("en");

export const number = (value) => NUMBERS.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const address = (kind, name) =>
  `#${kind}=${encodeURIComponent(name.toWellFormed()).replace("%2F", "/")}`;

/** What the address names: `{kind, name}`, or null. */
export function selection() {
  const [[kind, name] = []] = new URLSearchParams(location.hash.slice(1));
  return name && (kind === "pod" || kind === "node") ? { kind, name } : null;
}

export const link = (kind, name) => h("a", { key: name, href: address(kind, name) }, name);

/** The names that came, and how many of `total` did not. */
export function links(kind, names, total = names.length) {
  const rest = total - names.length;
  return h(
    "span",
    { class: "links" },
    names.map((name) => link(kind, name)),
    rest > 0 && h("span", { class: "quiet" }, `and ${number(rest)} more`),
  );
}

export function bar(share, look = "") {
  const width = `width: ${Math.min(100, 100 * share || 0).toFixed(1)}%`;
  return h("span", { class: "bar" }, h("span", { class: look, style: width }));
}

export const badge = (text, look = "") => h("span", { class: `badge ${look}` }, text);

export function part(title, ...content) {
  return h("section", { key: title }, h("h3", null, title), content);
}

export function table(titles, rows) {
  const head = h("tr", null, titles.map((title) => h("th", { scope: "col" }, title)));
  const body = rows.map(([key, ...cells]) => h("tr", { key }, cells.map((c) => h("td", null, c))));
  return h("div", { class: "scrolls" }, h("table", null, h("thead", null, head), h("tbody", null, body)));
}

export const FILL_STEPS = [0, 25, 50, 75, 90];

/** The class that colours a percentage. Null stands for a node without the resource. */
export const fillLook = (percent) =>
  percent === null ? "lacks" : `fill${FILL_STEPS.findLastIndex((step) => percent >= step)}`;
