// Making elements. Text only ever becomes a text node, so none of it is read as markup.

const CONTROL_CODES = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** A text with its control codes spelt out, so that they can't reorder or hide anything. */
function visible(text) {
  return text.replace(/\r(?=\n|$)/g, "").replace(CONTROL_CODES, (code) => {
    const digits = code.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

/** An element. Children may be texts, elements or lists of them, and absent ones are skipped. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, children);
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity).filter(Boolean)) {
    parent.append(typeof child === "string" ? visible(child) : child);
  }
}

/** A drop-down list of `[value, title]`. A list in the place of a title makes a group. */
function choice(properties, options, chosen, onChoice) {
  const option = ([value, title]) =>
    Array.isArray(title)
      ? title.length > 0 && element("optgroup", { label: value }, title.map(option))
      : element("option", { value, selected: value === chosen }, title);
  const onchange = (event) => onChoice(event.target.value);
  return element("select", { ...properties, onchange }, options.map(option));
}

function button(properties, title, onclick) {
  return element("button", { type: "button", ...properties, onclick }, title);
}

/** Run `redraw`, and give the focus back to the control that has the same id as before. */
function keepingFocus(redraw) {
  const id = document.activeElement?.id;
  redraw();
  if (id) document.getElementById(id)?.focus({ preventScroll: true });
}

const USUAL_FIGURES = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL_FIGURES = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function figure(number) {
  return (Math.abs(number) < 1 ? SMALL_FIGURES : USUAL_FIGURES).format(number);
}
