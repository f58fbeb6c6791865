// Builds and updates elements. A string always becomes text, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

const present = children => children.flat(Infinity).filter(child => child);

// el takes a tag with its classes, as in "p.note", optional attributes, and children. Falsy ones are left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(tag), classes.length ? { class: classes.join(' '), ...attributes } : attributes, children);
}

export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// show touches only what differs, so that focus, selection and scrolling outlast a refresh.
export function show(parent, ...children) {
  const wanted = present(children).map(child => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(node);
    } else if (old.nodeName !== node.nodeName || (node instanceof Text && old.data !== node.data)) {
      old.replaceWith(node);
    } else if (!old.isEqualNode(node)) {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      show(old, ...node.childNodes);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
