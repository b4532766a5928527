// hx-swap="morph": patch an element to match new HTML, so that focus, typing and open menus survive.

// State that the browser or these scripts set, and the server knows nothing of.
const CLIENT_ATTRIBUTES = new Set(["aria-busy", "aria-expanded", "open", "style"]);

function canBecome(node, wanted) {
  return node.nodeName === wanted.nodeName && node.getAttribute?.("id") === wanted.getAttribute?.("id");
}

function morphAttributes(element, wanted) {
  const checkedChanged = element.defaultChecked !== wanted.defaultChecked;
  for (const name of new Set([...element.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (CLIENT_ATTRIBUTES.has(name) || element.getAttribute(name) === value) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  if (checkedChanged) element.checked = wanted.defaultChecked;
}

function morphChildren(parent, wantedParent) {
  const unused = [...parent.childNodes];
  const children = [...wantedParent.childNodes].map((wanted) => {
    const index = unused.findIndex((node) => canBecome(node, wanted));
    return index < 0 ? wanted : morph(unused.splice(index, 1)[0], wanted);
  });
  for (const node of unused) node.remove();

  // Moving a node would blur it, so the others are arranged around the one that holds the focus.
  let cursor = parent.firstChild;
  for (const child of children) {
    if (child === cursor || child.contains(document.activeElement)) cursor = child.nextSibling;
    else parent.insertBefore(child, cursor);
  }
}

export function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
  } else if (!node.hasAttribute("data-errors") && !node.hasAttribute("data-keep")) {
    morphAttributes(node, wanted);
    morphChildren(node, wanted);
  }
  return node;
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    const wanted = fragment.nodeType === Node.ELEMENT_NODE ? fragment : fragment.firstElementChild;
    if (wanted?.nodeName === target.nodeName) return [morph(target, wanted)];
    target.replaceWith(wanted ?? "");
    return wanted ? [wanted] : [];
  },
});
