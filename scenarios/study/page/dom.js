// Building the page. Every text goes in as text, never as HTML.

export const main = document.querySelector("main");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function paragraphs(text) {
  return text.trim().split(/\n\s*\n/).map((paragraph) => html("p", {}, paragraph));
}

/** Replace what is shown. The keyboard stays where it was, or else goes to the top. */
export function show(content, keepFocus = false) {
  const focused = document.activeElement?.id;
  main.replaceChildren(...content.flat(Infinity).filter(Boolean));
  if (keepFocus) {
    document.getElementById(focused)?.focus({ preventScroll: true });
    return;
  }
  const first = main.firstElementChild;
  first.tabIndex = -1;
  first.focus({ preventScroll: true });
  scrollTo(0, 0);
}
