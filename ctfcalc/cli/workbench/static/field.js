// A text field that marks an error in place, and completes the word being typed.

import { element } from "./dom.js";
import { faultElement } from "./notices.js";

const MOST_OFFERED = 8;

export class Field {
  #offered = [];
  #chosen = -1;

  /** `words` gives what can be completed, and `onEnter` is for an Enter that takes no completion. */
  constructor(input, { words, onEnter } = {}) {
    this.input = input;
    this.backdrop = element("div", { class: "backdrop", "aria-hidden": "true" });
    this.message = element("div", { id: `${input.id}-fault`, class: "message", "aria-live": "polite" });
    this.list = element("ul", { id: `${input.id}-words`, class: "completions", role: "listbox", hidden: true });
    input.replaceWith(element("div", { class: "entry" }, this.backdrop, this.list));
    this.backdrop.after(input);
    input.parentNode.after(this.message);
    Object.assign(input, { spellcheck: false, autocomplete: "off", autocapitalize: "off" });
    input.setAttribute("aria-describedby", this.message.id);
    input.addEventListener("scroll", () => this.#align());
    input.addEventListener("input", () => this.backdrop.replaceChildren());
    input.addEventListener("keydown", (event) => event.isComposing || this.#key(event, onEnter));
    if (!words) return;
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
    input.setAttribute("aria-controls", this.list.id);
    input.addEventListener("input", () => this.#offer(words()));
    input.addEventListener("blur", () => this.#offer([]));
  }

  get value() {
    return this.input.value;
  }

  set value(text) {
    if (text !== this.input.value) this.input.value = text;
  }

  /** Shows the error, or that there is none. Its place is marked if it is a place in this text. */
  mark(error) {
    this.input.ariaInvalid = Boolean(error);
    this.message.replaceChildren(error ? faultElement(error) : "");
    this.backdrop.replaceChildren();
    const start = error?.text ? this.value.indexOf(error.text.trimEnd()) : -1;
    if (start < 0) return;
    const at = start + [...error.text].slice(0, error.offset).join("").length;
    const [faulty] = this.value.slice(at).match(/^([\p{L}\p{N}_']+|\S|)/u);
    const after = `${this.value.slice(at + faulty.length)}\n`;
    this.backdrop.append(this.value.slice(0, at), element("mark", {}, faulty || " "), after);
    this.#align();
  }

  #align() {
    this.backdrop.scrollTo(this.input.scrollLeft, this.input.scrollTop);
  }

  get #typed() {
    return this.value.slice(0, this.input.selectionStart).match(/"?[\p{L}\p{N}_.]*$/u)[0];
  }

  #offer(words) {
    const bare = (word) => word.replace(/^"/, "").toLowerCase();
    const typed = bare(this.#typed);
    const fitting = words.filter((word) => typed && bare(word).startsWith(typed) && bare(word) !== typed);
    this.#offered = fitting.slice(0, MOST_OFFERED);
    this.#show(-1);
  }

  #show(chosen) {
    this.#chosen = chosen;
    const options = this.#offered.map((word, index) => {
      const onpointerdown = (event) => (event.preventDefault(), this.#take(word));
      const state = { id: `${this.list.id}-${index}`, role: "option", "aria-selected": String(index === chosen) };
      return element("li", { onpointerdown, ...state }, word);
    });
    this.list.replaceChildren(...options);
    this.list.hidden = !options.length;
    this.input.ariaExpanded = !this.list.hidden;
    this.input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
  }

  #take(word) {
    const end = this.input.selectionStart;
    this.input.setRangeText(word, end - this.#typed.length, end, "end");
    this.input.dispatchEvent(new Event("input"));
    this.#offer([]);
  }

  #key(event, onEnter) {
    const { key } = event;
    const count = this.#offered.length;
    if (count && key === "ArrowDown") this.#show((this.#chosen + 1) % count);
    else if (count && key === "ArrowUp") this.#show((Math.max(this.#chosen, 0) + count - 1) % count);
    else if (count && key === "Escape") this.#offer([]);
    else if (count && key === "Tab" && !event.shiftKey) this.#take(this.#offered[Math.max(this.#chosen, 0)]);
    else if (key === "Enter" && this.#chosen >= 0) this.#take(this.#offered[this.#chosen]);
    else if (key === "Enter" && onEnter) this.#offer([]), onEnter();
    else return;
    event.preventDefault();
  }
}

/** The action, put off until the calls pause. Its `now` does it at once. */
export function patiently(action, milliseconds) {
  let timer;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
  return Object.assign(later, { now: () => (clearTimeout(timer), action()) });
}
