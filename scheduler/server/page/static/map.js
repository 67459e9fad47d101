// The nodes by zone, coloured by how much of one resource their pods request, or use.

import { draw, h } from "./dom.js";
import { Feed, route } from "./feed.js";
import { FILL_STEPS, address, counted, fillLook } from "./parts.js";

const section = document.getElementById("map");
const tip = document.getElementById("tip");
const SIZES = [[150, "large"], [1200, "medium"], [Infinity, "small"]];
const MARKS = { cordoned: "cordoned", "not-ready": "not ready" };

let shown = null;
let byName = new Map();
let outlined = new Set();
let tipped = null;
const stops = new Map(); // The one node of each zone that Tab reaches.

const chosenResource = () => new URLSearchParams(location.search).get("resource") ?? "cpu";
const isByUse = () => shown.usedPercent !== null && new URLSearchParams(location.search).has("used");
const feed = new Feed(() => route("map", { resource: chosenResource() }), (map) => {
  shown = map;
  byName = new Map(map.zones.flatMap((zone) => zone.nodes.map((node) => [node[0], node])));
  redraw();
  showTip(tipped);
});

/** Outlines these nodes, and no others. */
export function outline(names) {
  if (names.length === outlined.size && names.every((name) => outlined.has(name))) return;
  outlined = new Set(names);
  if (shown) redraw();
}

function redraw() {
  const { resource, resources, zones, podCount, percent, usedPercent, useNotes } = shown;
  const [, size] = SIZES.find(([most]) => byName.size <= most);
  const options = resources.map(([name, noun]) => h("option", { key: name, value: name }, noun));
  const totals = [counted(podCount, "pod"), percent !== null && `${percent}% requested`, usedPercent !== null && `${usedPercent}% used`];
  const byUse = isByUse();
  draw(
    section,
    h("div", { class: "heading" },
      h("h2", null, counted(byName.size, "node")),
      h("span", { class: "quiet" }, totals.filter(Boolean).join(" · ")),
      h("span", { key: "choices", class: "choices" },
        h("label", null, "Fill by ", h("select", null, options)),
        usedPercent !== null && h("label", null, h("input", { type: "checkbox" }), " in use"))),
    h("div", { class: `zones ${size}` }, zones.map((zone) => zoneView(zone, size, byUse))),
    byName.size > 0 && legend(size, byUse),
    useNotes.map((note) => h("p", { key: "use", class: "quiet" }, note)),
  );
  const select = section.querySelector("select");
  if (document.activeElement !== select) select.value = resource;
  if (usedPercent !== null) section.querySelector("input").checked = byUse;
}

function zoneView({ name, percent: requested, usedPercent, nodes }, size, byUse) {
  const percent = byUse ? usedPercent : requested;
  const title = name || "No zone";
  const stop = nodes.find(([node]) => node === stops.get(name)) ?? nodes[0];
  const numbers = `${counted(nodes.length, "node")}${percent === null ? "" : ` · ${percent}%`}`;
  return h("div", { key: name, class: "zone" },
    h("h3", null, h("span", null, title), h("span", { class: "quiet" }, numbers)),
    h("div", { class: "cells", role: "group", "data-zone": name, "aria-label": `${title}; arrow keys move between nodes` },
      nodes.map((node) => cell(node, node === stop, size, byUse))));
}

function cell(node, isStop, size, byUse) {
  const [name, requested, , , mark, used = null] = node;
  const percent = byUse ? used : requested;
  return h("a", {
    key: name,
    href: address("node", name),
    class: `cell ${fillLook(percent)} ${mark}${outlined.has(name) ? " outlined" : ""}`,
    style: size === "large" && !byUse && used !== null && `--used: ${Math.min(100, used)}%`,
    tabindex: isStop ? 0 : -1,
    "data-node": name,
    "aria-label": describe(node).join(", "),
  }, size === "large" && !mark && percent);
}

function describe([name, percent, amounts, pods, mark, usedPercent, used]) {
  const [, noun] = shown.resources.find(([each]) => each === shown.resource);
  const fill = percent === null ? `no ${noun}` : `${noun}: ${amounts} requested (${percent}%)`;
  return [name, fill, used && `${used} used (${usedPercent}%)`, counted(pods, "pod"), MARKS[mark]].filter(Boolean);
}

function legend(size, byUse) {
  const entry = (look, text) => h("li", null, h("span", { class: `cell ${look}` }), text);
  const range = (from, to) => (to ? `${from}–${to - 1}%` : `${from}% or more`);
  return h("ul", { class: "legend", "aria-label": "Legend" },
    FILL_STEPS.map((step, at) => entry(fillLook(step), range(step, FILL_STEPS[at + 1]))),
    [...byName.values()].some((node) => (node[byUse ? 5 : 1] ?? null) === null) && entry("lacks", byUse ? "not measured" : "has none"),
    size === "large" && !byUse && shown.usedPercent !== null && entry("fill1 measured", "line: in use"),
    Object.entries(MARKS).map(([mark, text]) => entry(`fill0 ${mark}`, text)));
}

function showTip(element) {
  const node = element?.isConnected && byName.get(element.dataset.node);
  tipped = node ? element : null;
  tip.hidden = !node;
  if (!node) return;
  draw(tip, describe(node).map((line) => h("div", null, line)));
  const { left, top, bottom } = element.getBoundingClientRect();
  const fitsBelow = bottom + tip.offsetHeight + 8 < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(left, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${fitsBelow ? bottom + 6 : top - tip.offsetHeight - 6}px`;
}

section.addEventListener("change", ({ target }) => {
  const query = new URLSearchParams(location.search);
  if (target.type !== "checkbox") query.set("resource", target.value);
  else if (target.checked) query.set("used", "");
  else query.delete("used");
  history.replaceState(null, "", `?${query}${location.hash}`);
  if (target.type === "checkbox") redraw();
  else feed.restart();
});
section.addEventListener("mouseover", ({ target }) => showTip(target));
section.addEventListener("focusin", ({ target }) => showTip(target));
section.addEventListener("mouseleave", () => showTip(null));
section.addEventListener("focusout", () => showTip(null));
addEventListener("scroll", () => showTip(tipped), { capture: true, passive: true });

section.addEventListener("keydown", (event) => {
  if (!event.target.dataset.node || event.altKey || event.ctrlKey || event.metaKey) return;
  const zone = event.target.parentNode;
  const cells = [...zone.children];
  const at = cells.indexOf(event.target);
  const width = getComputedStyle(zone).gridTemplateColumns.split(" ").length;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width, Home: -at, End: cells.length - 1 - at };
  if (!(event.key in steps)) return;
  event.preventDefault();
  const next = cells[at + steps[event.key]];
  if (!next) return;
  // Not by drawing it all again, which a held key would do many times a second.
  zone.querySelector("[tabindex='0']").tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
  stops.set(zone.dataset.zone, next.dataset.node);
});
