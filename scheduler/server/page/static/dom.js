// Views are described with `h` and drawn with `draw`, which changes only what differs. So focus,
// selection, scrolling and open <details> survive an update. A string is always a text node.

/** `key` names a child among its siblings; `open` is only where a <details> starts. */
export function h(tag, attributes, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  return { tag, attributes: attributes ?? {}, children: shown };
}

export function draw(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, h("", null, children).children);
  if (focused === document.activeElement || document.activeElement !== document.body) return;
  // Moving an element blurs it. If it is gone, the keyboard stays in its section.
  if (!focused.isConnected) parent.tabIndex = -1;
  (focused.isConnected ? focused : parent).focus({ preventScroll: true });
}

const drawn = new WeakMap();

function updateChildren(parent, children) {
  const old = new Map();
  for (const node of parent.childNodes) old.set(drawn.get(node).identity, node);
  const repeats = new Map();
  const nodes = children.map((child) => {
    const name = child.tag ? `${child.tag} ${child.attributes.key ?? ""}` : "";
    repeats.set(name, (repeats.get(name) ?? 0) + 1);
    const identity = `${repeats.get(name)} ${name}`;
    const node = old.get(identity) ?? create(child, identity);
    old.delete(identity);
    update(node, child);
    return node;
  });
  for (const node of old.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(child, identity) {
  const node = child.tag ? document.createElement(child.tag) : document.createTextNode("");
  if (child.attributes?.open) node.open = true;
  drawn.set(node, { identity, attributes: {} });
  return node;
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = drawn.get(node);
  for (const name in { ...before.attributes, ...child.attributes }) {
    const value = child.attributes[name];
    if (value === before.attributes[name] || name === "key" || name === "open") continue;
    if (value === undefined || value === false) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = value; // The policy forbids the attribute.
    else node.setAttribute(name, value);
  }
  before.attributes = child.attributes;
  if (child.children.length || node.firstChild) updateChildren(node, child.children);
}
