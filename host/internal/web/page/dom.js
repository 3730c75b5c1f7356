// The only ways in which the page makes elements. Text is never parsed as markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @returns {T}
 */
export const byId = (id) => /** @type {T} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} [text]
 * @param {Node[]} [children]
 */
export function element(tag, className, text = "", children = []) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.textContent = text;
  for (const child of children) node.append(child);
  return node;
}

/**
 * @param {string} text
 * @param {(event: MouseEvent) => void} onclick
 * @param {string} [className]
 */
export const button = (text, onclick, className = "") =>
  Object.assign(/** @type {HTMLButtonElement} */ (element("button", className, text)), { type: "button", onclick });

/**
 * @param {Record<string, string | boolean>} properties
 * @returns {HTMLInputElement}
 */
export const input = (properties) => Object.assign(document.createElement("input"), properties);

/**
 * Keeps a button that has just appeared from taking a click that was meant for what stood there before.
 * @param {HTMLButtonElement} target
 */
export function armLater(target) {
  target.disabled = true;
  setTimeout(() => (target.disabled = false), 400);
}

/**
 * Leaves an unchanged text alone, so that a selection survives and a screen reader stays quiet.
 * @param {HTMLElement} target Hidden while the text is empty.
 * @param {string} text
 */
export function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
  target.hidden = !text;
}

/**
 * Returns a function that redraws target, but only for a value other than the last.
 * @template T
 * @param {HTMLElement} target
 * @param {(value: T) => Node[]} draw
 * @returns {(value: T) => void}
 */
export function redrawing(target, draw) {
  let drawn = "";
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== drawn) target.replaceChildren(...draw(value));
    drawn = key;
  };
}

/**
 * Like redrawing, for a list. A child whose item is unchanged stays, and so do a selection in it and the view of it.
 * @template T
 * @param {HTMLElement} target
 * @param {(item: T) => Node} draw
 * @returns {(items?: T[]) => void}
 */
export function redrawingEach(target, draw) {
  /** @type {string[]} */
  let drawn = [];
  return (items = []) => {
    const keys = items.map((item) => JSON.stringify(item));
    items.forEach((item, i) => {
      if (i >= drawn.length) target.append(draw(item));
      else if (keys[i] !== drawn[i]) target.childNodes[i].replaceWith(draw(item));
    });
    while (target.childNodes.length > items.length) target.lastChild?.remove();
    drawn = keys;
  };
}
