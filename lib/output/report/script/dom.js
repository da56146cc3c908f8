// Making elements. Names only ever become text nodes, so markup in them stays text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(text, action, attributes = {}) {
  const element = make("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * An element that the page is known to have.
 * @param {string} selector
 * @param {ParentNode} within
 */
export function required(selector, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Replaces what is in `parent`. The focus goes to the new element with the same `data-key`, or
 * else to `parent`, so that a keyboard user is not sent back to the top of the page.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused instanceof HTMLElement && parent.contains(focused);
  parent.replaceChildren(...children);
  if (!hadFocus) return;
  const heir = parent.querySelector(`[data-key="${CSS.escape(focused.dataset.key ?? "")}"]`);
  parent.tabIndex = -1;
  (heir instanceof HTMLElement ? heir : parent).focus({ preventScroll: true });
}

/**
 * A square of `colour`.
 * @param {string} colour
 */
export function swatch(colour) {
  return make("i", { class: "swatch", style: `background:${colour}` });
}

/**
 * The present value of a colour in the style sheet.
 * @param {string} name
 */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears `canvas` for drawing in CSS pixels, as sharply as the screen allows.
 * @param {HTMLCanvasElement} canvas
 */
export function startDrawing(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Calls `redraw` when the size of `element` or the colour scheme changes.
 * @param {HTMLElement} element
 * @param {() => void} redraw
 */
export function whenLookChanges(element, redraw) {
  new ResizeObserver(redraw).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}
