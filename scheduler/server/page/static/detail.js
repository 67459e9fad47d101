// The panel for the pod or the node that the address names.

import { draw, h } from "./dom.js";
import { explanationView } from "./explanation.js";
import { Feed, route } from "./feed.js";
import { outline } from "./map.js";
import { nodeView } from "./node.js";
import { selection } from "./parts.js";

const panel = document.getElementById("detail");
const VIEWS = { pod: explanationView, node: nodeView };

let shown = null;
let opener = null;
let isOpening = false;

function redraw(note) {
  const chosen = selection();
  panel.classList.toggle("unused", !chosen);
  document.title = chosen ? `${chosen.name} · Berth` : "Berth";
  outlineNodes();
  if (!chosen) {
    draw(panel, h("p", { class: "quiet" }, "Choose a pod to see why it waits and what would fix it, or a node to see what it holds."));
    return;
  }
  const { kind, name } = chosen;
  draw(panel, h("article", { key: `${kind} ${name}` },
    h("div", { class: "heading" },
      h("h2", null, h("span", { class: "quiet" }, `${kind} `), name),
      h("a", { href: "#", class: "close", "aria-label": "Close" }, "×")),
    note && h("p", { key: "note", class: "notice" }, note),
    shown && VIEWS[kind](shown)));
}

/** The nodes of the group that is pointed at, or else the one that the panel is about. */
function outlineNodes() {
  const group = panel.querySelector("[data-nodes]:hover") ?? panel.querySelector("[data-nodes]:focus-within");
  const node = selection()?.kind === "node" ? selection().name : shown?.node;
  outline(group ? JSON.parse(group.dataset.nodes) : node ? [node] : []);
}

const feed = new Feed(
  () => selection() && route(selection().kind, { name: selection().name }),
  (answer) => {
    shown = answer.unanswered ? null : answer;
    redraw(answer.unanswered);
    if (isOpening) reveal();
    isOpening = false;
  },
  (cause) => redraw(`Not updated: ${cause}.`),
);

function open() {
  shown = null;
  redraw();
  feed.restart();
  if (!selection()) {
    opener?.focus({ preventScroll: true });
    opener?.scrollIntoView({ block: "nearest" });
    return;
  }
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  panel.scrollTop = 0;
  panel.focus({ preventScroll: true });
  isOpening = true;
  reveal();
}

/** In a narrow window it is above the rest, which the browser holds still as the panel fills. */
function reveal() {
  if (getComputedStyle(panel).position !== "sticky") panel.scrollIntoView();
}

// Not by a link to "#", which would scroll to the top.
function close() {
  history.pushState(null, "", location.pathname + location.search);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && selection() && !event.target.closest("form, select")) close();
});
panel.addEventListener("click", (event) => {
  if (!event.target.closest(".close")) return;
  event.preventDefault();
  close();
});
for (const type of ["mouseover", "mouseleave", "focusin"]) panel.addEventListener(type, outlineNodes);
redraw();
