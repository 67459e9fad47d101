// Finds pods and nodes by a part of their name.

import { draw, h } from "./dom.js";
import { Feed, route } from "./feed.js";
import { address, number } from "./parts.js";

const form = document.getElementById("search");
const input = form.querySelector("input");
const list = document.getElementById("matches");
const TYPING_MS = 120;

let typing;
let answered = null; // the text that the list is for
let opensFirst = false;

const text = () => input.value.trim();
const isOpen = () => text() && form.matches(":focus-within");

const feed = new Feed(() => (isOpen() ? route("search", { text: text() }) : null), (found) => {
  const rest = found.count - found.matches.length;
  draw(
    list,
    found.matches.map(([kind, name, note]) =>
      h("a", { key: `${kind} ${name}`, href: address(kind, name) }, h("span", null, name), h("span", { class: "quiet" }, note))),
    rest > 0 && h("p", { class: "quiet" }, `And ${number(rest)} more: type more of the name.`),
    !found.count && h("p", { class: "quiet" }, "No pod or node has that in its name."),
  );
  answered = found.text;
  if (opensFirst) openFirst();
});

function openFirst() {
  opensFirst = answered !== text();
  if (!opensFirst) list.querySelector("a")?.click();
}

input.addEventListener("input", () => {
  opensFirst = false;
  clearTimeout(typing);
  typing = setTimeout(() => feed.restart(), TYPING_MS);
  if (!text()) {
    answered = null;
    draw(list);
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  openFirst();
});
// Safari gives a clicked link no focus, so the list would close before the click.
list.addEventListener("mousedown", (event) => event.preventDefault());
form.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") event.target.blur();
  if (!step) return;
  event.preventDefault();
  const stops = [input, ...list.querySelectorAll("a")];
  stops[stops.indexOf(event.target) + step]?.focus();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  input.focus();
  input.select();
});
