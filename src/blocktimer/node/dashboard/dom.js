// Building and updating elements. A string only ever becomes a text node, so no text can become markup.

const SVG = "http://www.w3.org/2000/svg";
// Control characters are invisible, and those that set a direction would reorder the text around them.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

export function h(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS(SVG, tag), attributes, children);
}

/** Make `parent` hold `children`, keeping what is unchanged, so that focus, selection and scrolling last. */
export function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = toNodes(children).map((wanted) => {
    const old = spare.get(identity(wanted))?.shift();
    return old ? updated(old, wanted) : wanted;
  });
  // These go first, so that no kept node has to move: a moved node loses focus.
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

function updated(old, wanted) {
  if (old.isEqualNode(wanted)) return old;
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = wanted.data;
    return old;
  }
  // Whether a <details> is open is the reader's choice.
  if (old.open) wanted.open = true;
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
  patch(old, ...wanted.childNodes);
  return old;
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isShown(value)) element.setAttribute(name, value);
  }
  element.append(...toNodes(children));
  return element;
}

function toNodes(children) {
  return children
    .flat(Infinity)
    .filter(isShown)
    .map((child) => (child instanceof Node ? child : new Text(String(child).replace(UNPRINTABLE, escaped))));
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false && value !== "";
}

function escaped(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
