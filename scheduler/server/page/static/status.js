// What is being shown, whether it is current, and what it lacks.

import { draw, h } from "./dom.js";
import { Feed, route } from "./feed.js";
import { badge } from "./parts.js";

const LABELS = { live: "Live", file: "From a file", loading: "Reading", stale: "Stale", gone: "Disconnected" };

let last = { source: "", notices: [] };

function show(status) {
  const { state, source, trouble, notices } = (last = status);
  document.body.dataset.state = state;
  draw(document.getElementById("source"), source);
  draw(document.getElementById("freshness"), badge(LABELS[state], state));
  draw(
    document.getElementById("notices"),
    trouble && h("p", { key: "trouble", class: `notice ${state}` }, trouble),
    notices.map((notice) => h("p", { class: "notice" }, notice)),
  );
}

new Feed(() => route("status"), show, (cause) => {
  const trouble = `${cause}. This is the last that it sent; the page keeps trying.`;
  show({ ...last, state: "gone", trouble });
});
