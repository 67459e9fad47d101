// One node: its numbers, its pods, its taints and its labels.

import { h } from "./dom.js";
import { badge, bar, counted, fillLook, link, number, part, table } from "./parts.js";

export function nodeView({ zone, isCordoned, isReady, fills, podCount, columns, pods, podUses, useNotes, nominated, taints, labels }) {
  const list = (texts) => h("ul", { class: "plain" }, texts.map((text) => h("li", { key: text }, h("code", null, text))));
  const ifMeasured = (cell) => (fills.some(({ used }) => used !== null) ? [cell] : []);
  const fillRows = fills.map(({ noun, requested, used, allocatable, free, percent }) =>
    [noun, noun, ...ifMeasured(used), requested, free, allocatable, bar(percent / 100, fillLook(percent))]);
  const beside = (use, request) => (use ? [use, h("span", { class: "quiet" }, ` of ${request}`)] : request);
  const podRows = pods.map(([key, ...cells]) =>
    [key, link("pod", key), ...cells.map((request, at) => beside(podUses[key]?.[at], request))]);
  const notes = Object.keys(podUses).length ? ["Used, of what is requested. A lone figure is a request."] : useNotes;
  return [
    h("p", { key: "marks", class: "links" },
      badge(zone || "No zone"),
      isCordoned && badge("Cordoned", "blocked"),
      !isReady && badge("Not ready", "blocked")),
    part("Resources", table(["Resource", ...ifMeasured("Used"), "Requested", "Free", "Allocatable", "Fill"], fillRows)),
    taints.length > 0 && part("Taints", list(taints)),
    nominated.length > 0 && part("Room held for", h("p", { class: "links" }, nominated.map((key) => link("pod", key)))),
    part("Pods",
      podCount ? table([counted(podCount, "pod"), ...columns], podRows) : h("p", { class: "quiet" }, "None."),
      podCount > pods.length && h("p", { class: "quiet" }, `And ${number(podCount - pods.length)} smaller.`),
      notes.map((note) => h("p", { key: "use", class: "quiet" }, note))),
    labels.length > 0 && part("Labels", list(labels)),
  ];
}
