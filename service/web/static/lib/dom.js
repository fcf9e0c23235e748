// Building elements. A string becomes a text node, and is never parsed, so users' text stays text.

const SVG = "http://www.w3.org/2000/svg";

/** h("a.button", { href }, "Open"). The attributes may be left out. */
export const h = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS(SVG, tag));

function builder(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag);
    if (classes.length) element.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style")
        Object.assign(element.style, value); // the policy bars the attribute
      else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
    }
    return fill(element, children);
  };
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(isShown)) element.append(child);
  return element;
}

let ids = 0;
export const newId = () => `id-${++ids}`;

/** Say something to a screen reader. */
export function announce(text) {
  document.querySelector("#announcer").textContent = text;
}

/** Show a page, or this one afresh. */
export function go(hash = location.hash) {
  if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = hash;
}
