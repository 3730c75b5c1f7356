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
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.textContent = text;
  for (const child of children) made.append(child);
  return made;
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
