// The pending pods, by cause.

import { draw, h } from "./dom.js";
import { Feed, route } from "./feed.js";
import { address, counted, number, selection } from "./parts.js";

const section = document.getElementById("pending");
const PODS_AT_FIRST = 3;
const CAUSES_AT_FIRST = 8;

let shown = null;

function redraw(failure) {
  const { podCount, namespace, causes, causeCount, caveats } = shown;
  const unlisted = causeCount - causes.length;
  draw(
    section,
    h("div", { class: "heading" },
      h("h2", null, podCount ? counted(podCount, "pending pod") : "No pending pods"),
      h("span", { class: "quiet" }, namespace ? `in ${namespace}` : "in any namespace")),
    failure && h("p", { key: "failure", class: "notice" }, failure),
    causes.map(causeView),
    unlisted > 0 && h("p", { class: "quiet" }, `And ${counted(unlisted, "rarer cause")}: berth explain lists all.`),
    caveats.length > 0 && h("ul", { class: "caveats" }, caveats.map((text) => h("li", null, text))),
  );
}

function causeView({ cause, podCount, pods }, rank) {
  const isLong = pods.length > PODS_AT_FIRST + 1;
  const unlisted = podCount - pods.length;
  return h("details", { key: cause, class: "cause", open: rank < CAUSES_AT_FIRST },
    h("summary", null, h("span", { class: "count" }, number(podCount)), h("span", null, cause)),
    podList(isLong ? pods.slice(0, PODS_AT_FIRST) : pods),
    isLong && h("details", null,
      h("summary", null, `${number(podCount - PODS_AT_FIRST)} more`),
      podList(pods.slice(PODS_AT_FIRST)),
      unlisted > 0 && h("p", { class: "quiet" }, `And ${number(unlisted)} newer: search for one by name.`)));
}

function podList(pods) {
  const { kind, name } = selection() ?? {};
  return h("ul", null, pods.map(([key, age]) =>
    h("li", { key },
      h("a", { href: address("pod", key), "aria-current": kind === "pod" && name === key && "true" }, key),
      h("span", { class: "quiet" }, age))));
}

new Feed(
  () => route("pending"),
  (pending) => {
    shown = pending;
    redraw();
  },
  (cause) => {
    if (document.body.dataset.state === "gone") return;
    if (shown) redraw(`Not updated: ${cause}.`);
    else draw(section, h("p", { class: "notice" }, `Pending pods are not known: ${cause}.`));
  },
);
draw(section, h("p", { class: "quiet" }, "Working out why pods wait…"));
addEventListener("hashchange", () => shown && redraw());
