// Every node of the page is made here, from text and never from markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child}} Children An array, nested at will. */
/** @typedef {Record<string, string | number | boolean | undefined | EventListener>} Attributes */

/**
 * Spells out control characters, and those that would reorder the text around them.
 * @param {string} text
 */
function visible(text) {
  return text
    .replace(/\r\n/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
      const code = character.charCodeAt(0).toString(16);
      return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
    });
}

/**
 * Replaces an element's children. Those that are false, null or undefined are left out.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(String(child)));
  }
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Child[]} headings
 * @param {Child[][]} rows
 * @param {string} [kind] A class.
 */
export function dataTable(headings, rows, kind = "") {
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  const table = h("table", { class: `data ${kind}` }, h("thead", {}, head), h("tbody", {}, body));
  return h("div", { class: "scroll" }, table);
}

/**
 * Terms and their values, without those that have none.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    { class: "facts" },
    shown.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}

/**
 * @param {string} title
 * @param {Child} note
 */
export function heading(title, note) {
  return h("div", { class: "heading" }, h("h2", {}, title), h("p", {}, note));
}

/**
 * A shell command with a button that copies it.
 * @param {string} command
 */
export function commandBox(command) {
  const code = h("code", {}, command);
  const button = h("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      // CI servers often show the page over plain HTTP or in a frame, with no clipboard.
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  return h("div", { class: "command" }, code, button);
}
