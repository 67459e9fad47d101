// One pod's explanation, from the structs of analysis/explain/answers.py.

import { h } from "./dom.js";
import { badge, bar, counted, link, links, number, part, table } from "./parts.js";

const STATES = {
  fits: "Fits",
  preempts: "Fits by preemption",
  blocked: "Blocked",
  unknown: "Cannot be judged",
  placed: "Placed",
  absent: "Not created",
};
const MAX_GROUPS = 30;
const MAX_LINKED = 100;
const MAX_OUTLINED = 500;
const NAMES_AT_FIRST = { node: 4, pod: 2 };

export function explanationView(answer) {
  const { state, verdict, node, fixes, groups, survivors, preemption, ranking, caveats, judgedBy } = answer;
  return [
    h("div", { key: "verdict", class: `verdict ${state}` },
      h("p", null, badge(STATES[state] ?? state, state), node && [" on ", link("node", node)]),
      verdict.map((sentence) => h("p", null, sentence))),
    fixes.length > 0 && part("Smallest fixes: any one will do", h("ul", { class: "fixes" }, fixes.map(fixView))),
    ranking.length > 0 && part("Ranking", rankingView(ranking)),
    groups.length > 0 && part("Nodes that refuse it", groupsView(groups)),
    survivors.length > 0 && part("Nodes left after each filter", survivorsView(survivors, answer.nodeCount)),
    preemption && part("Preemption", preemptionView(preemption)),
    caveats.length > 0 && part("Caveats", h("ul", { class: "caveats" }, caveats.map((text) => h("li", null, text)))),
    judgedBy && h("p", { key: "judge", class: "quiet" }, `Judged by ${judgedBy}.`),
  ];
}

function fixView({ node, steps, changes }) {
  const texts = changes.map(({ action, kind, key, body }) =>
    `${action} ${kind} ${key}${body === null ? "" : `\n${JSON.stringify(body)}`}`);
  return h("li", { "data-nodes": JSON.stringify([node]) },
    h("details", null,
      h("summary", null,
        h("span", null, steps.map((step, at) => h("p", null, at > 0 && h("em", null, "and "), step.text))),
        h("span", { class: "quiet" }, `fits on ${node}`)),
      h("pre", null, texts.join("\n\n"))));
}

function groupsView(groups) {
  const rest = groups.slice(MAX_GROUPS).reduce((sum, group) => sum + group.nodeCount, 0);
  return [
    groups.slice(0, MAX_GROUPS).map(groupView),
    rest > 0 && h("p", { class: "quiet" }, `And ${counted(rest, "node")} that are further from fitting.`),
  ];
}

function groupView({ nodeCount, nodes, rules }) {
  const key = rules.map((rule) => rule.name).join();
  return h("div", { key, class: "group", "data-nodes": nodeCount <= MAX_OUTLINED && JSON.stringify(nodes) },
    h("span", { class: "count" }, number(nodeCount)),
    h("div", null, rules.map(ruleView), names("node", nodes.slice(0, MAX_LINKED), nodeCount, nodeCount > 1 ? "Nodes:" : "Node:")));
}

function ruleView({ plugin, name, detail, podsInTheWay }) {
  return h("div", { key: name, class: "rule" },
    h("p", null, h("strong", { title: plugin }, name), detail && `: ${detail}`),
    podsInTheWay.length > 0 && names("pod", podsInTheWay, podsInTheWay.length, "In the way:"));
}

function names(kind, all, total, label) {
  const isLong = all.length > NAMES_AT_FIRST[kind];
  const first = isLong ? NAMES_AT_FIRST[kind] : all.length;
  return h("div", { class: "names" },
    label && h("span", { class: "quiet" }, label),
    links(kind, all.slice(0, first), isLong ? first : total),
    isLong && h("details", null,
      h("summary", null, `${number(total - first)} more`),
      links(kind, all.slice(first), total - first)));
}

function survivorsView(survivors, nodeCount) {
  const rows = survivors.map(({ plugin, passing, left }) =>
    [plugin, plugin, number(passing), number(left), bar(left / nodeCount)]);
  return table(["Filter", "Pass it", "Left", `of ${number(nodeCount)}`], rows);
}

function preemptionView({ text, node, victims }) {
  return [
    h("p", null, text),
    node && names("node", [node], 1, "On:"),
    victims.length > 0 && names("pod", victims, victims.length, "Evicts:"),
  ];
}

function rankingView(ranking) {
  const best = Math.max(...ranking.map((each) => each.total));
  return ranking.map(({ rank, node, total, scores }, at) =>
    h("details", { key: node, class: "ranked", open: at === 0, "data-nodes": JSON.stringify([node]) },
      h("summary", null, h("span", null, `${rank}. ${node}`), bar(total / best), h("span", null, number(total))),
      table(["Plugin", "Score", "Weight", "Points"], scores.map(({ plugin, score, weight }) =>
        [plugin, plugin, score, `× ${weight}`, number(score * weight)]))));
}
