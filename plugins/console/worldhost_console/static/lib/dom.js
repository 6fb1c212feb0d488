// The only way that the console makes elements. A string always stays text.

import { textNodes } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";

const isShown = (child) => child !== null && child !== undefined && child !== false && child !== "";

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  const holdsOnlyText = element.tagName === "TEXTAREA" || element.namespaceURI === SVG;
  const nodesOf = (child) =>
    typeof child === "string" && !holdsOnlyText ? textNodes(child) : child;
  for (const node of children.flat(Infinity).filter(isShown).flatMap(nodesOf)) {
    if (node !== "") fragment.append(node);
  }
  element.replaceChildren(fragment);
  return element;
}

function make(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (isShown(value) || value === "") element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const h = (tag, attributes, ...children) =>
  make(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  make(document.createElementNS(SVG, tag), attributes, children);
