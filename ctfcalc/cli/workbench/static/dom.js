// Making elements. Strings become text, never markup.

export const $ = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (label, onclick, attributes = {}) => element("button", { onclick, ...attributes }, label);

export const options = (values, chosen) => values.map((value) => new Option(value, value, false, value === chosen));

/** Markup from the server's renderers, which have escaped the user's names. */
export function rendered(markup) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  return template.content;
}

/** Replace the children. If the focus was among them, it goes to the control in the same place, or to `refuge`. */
export function refill(parent, children, refuge) {
  const controls = () => [...parent.querySelectorAll("button, input, select, [tabindex]")];
  const place = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (controls()[place] ?? refuge)?.focus({ preventScroll: true });
}
