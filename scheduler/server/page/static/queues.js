// The tree of queues. The section stays empty, and so hidden, while there is no Queue.

import { draw, h } from "./dom.js";
import { Feed, route } from "./feed.js";
import { bar, counted, fillLook, link, number } from "./parts.js";

const section = document.getElementById("queues");
const TITLES = ["Queue", "Weight", "Share", "Pending", "Resource", "Used", "Guaranteed", "Max", ""];
const FILTER = { type: "search", placeholder: "Filter by name", "aria-label": "Filter queues by name", maxlength: 253 };

let shown = null;
let text = "";

function redraw(failure) {
  const { queueCount, unlisted, queues, refused, refusedUnlisted, caveats } = shown;
  if (!queueCount) {
    text = "";
    draw(section);
    return;
  }
  draw(
    section,
    h("div", { class: "heading" }, h("h2", null, counted(queueCount, "queue")), h("input", FILTER)),
    failure && h("p", { key: "failure", class: "notice" }, failure),
    queues.length > 0
      ? h("div", { key: "tree", class: "scrolls", tabindex: 0 },
        h("table", null,
          h("thead", null, h("tr", null, TITLES.map((title) => h("th", { scope: "col" }, title)))),
          queues.map(queueView)))
      : h("p", { key: "none", class: "quiet" }, "No queue has that in its name."),
    unlisted > 0 && h("p", { key: "unlisted", class: "quiet" },
      `And ${number(unlisted)} more: filter by name. Those with problems, the most pending pods or the largest share are shown.`),
    refused.map(([cause, podCount, oldest]) =>
      h("p", { key: `refused ${cause}`, class: "notice" },
        `${counted(podCount, "pending pod")}, such as `, link("pod", oldest), `: ${cause}.`)),
    refusedUnlisted > 0 && h("p", { key: "rarer", class: "quiet" },
      `And ${counted(refusedUnlisted, "rarer cause")}: berth queues lists all.`),
    caveats.length > 0 && h("ul", { class: "caveats" }, caveats.map((each) => h("li", null, each))),
  );
}

function queueView({ standing: { name, depth, weight, pending, isUsable, problems }, share, lines }) {
  const cells = (...texts) => texts.map((each) => h("td", null, each));
  return h("tbody", { key: name },
    lines.map(({ resource, used, guaranteed, max, fill }, at) =>
      h("tr", { key: resource },
        at > 0 ? h("td", { colspan: 4 }) : [
          h("th", { scope: "row", style: `padding-left: ${depth * 14}px` }, name),
          cells(isUsable ? number(weight) : "-", isUsable ? share : "-", number(pending)),
        ],
        cells(resource, used, guaranteed, max, fill !== null && bar(fill, fillLook(100 * fill))))),
    problems.map(({ reason, message }) =>
      h("tr", { key: reason }, h("td", { class: "problem", colspan: TITLES.length }, `${reason}: ${message}`))));
}

const feed = new Feed(
  () => route("queues", { text }),
  (tree) => {
    shown = tree;
    redraw();
  },
  (cause) => shown && document.body.dataset.state !== "gone" && redraw(`Not updated: ${cause}.`),
);
section.addEventListener("input", (event) => {
  text = event.target.value;
  feed.restart();
});
