"use strict";

// An element. Strings among its children stay text.
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const range = (low, high) => Array.from({ length: high - low + 1 }, (_, i) => low + i);
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const p = (...children) => h("p", {}, ...children);
const strong = (text) => h("strong", {}, text);
const heading = (text) => h("h1", { tabindex: -1 }, text);
const unseen = (text) => h("span", { class: "unseen" }, text);
const panel = (...children) => h("section", { class: "panel" }, ...children);
const actions = (...children) => h("div", { class: "actions" }, ...children);

// The second half of a double click must not press a button on the next screen.
let screenIsNew = false;
addEventListener("click", (event) => (screenIsNew &&= event.detail > 1), { capture: true });

function button(label, action, kind = "primary") {
  const onclick = () => screenIsNew || action();
  return h("button", { type: "button", class: kind, onclick }, label);
}

// Nor must a key that is held down.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});

function progress(label, done, total) {
  const bar = h("progress", { value: done, max: total, "aria-hidden": true });
  return h("div", { class: "progress" }, h("span", {}, label), bar);
}

function display(...children) {
  const main = document.querySelector("main");
  main.replaceChildren(...children.filter(Boolean));
  screenIsNew = true;
  scrollTo(0, 0);
  const first = main.querySelector("[data-focus]") ?? main.querySelector("h1");
  first.focus({ preventScroll: true });
}

// A form that goes on only with an answer. `read` gives null until there is one.
function question(control, read, hint, answer) {
  const message = h("p", { class: "hint", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    if (read() === null) message.textContent = hint;
    else answer(read());
  };
  const oninput = () => (message.textContent = "");
  const next = h("button", { class: "primary" }, "Next");
  return h("form", { onsubmit, oninput }, control, actions(next), message);
}

// The slider has no value until it is moved, so that its starting place is never an answer.
function sliderQuestion(label, [min, max], answer, preview = () => {}) {
  const input = h("input", { type: "range", min, max, step: 1, "aria-label": label });
  const shown = h("div", { class: "reading", "aria-hidden": true }, "?");
  let value = null;
  input.dataset.focus = "";
  input.addEventListener("input", () => {
    value = input.valueAsNumber;
    shown.textContent = value;
    input.classList.add("set");
    preview(value);
  });
  const nudge = (by) => {
    input.stepUp(by);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  input.addEventListener("pointerup", () => nudge(0)); // a tap on the handle accepts its place
  const stepper = (sign, name, by) => {
    const attributes = { type: "button", class: "step", tabindex: -1, "aria-label": name };
    return h("button", { ...attributes, onclick: () => nudge(by) }, sign);
  };
  const control = h(
    "div",
    { class: "slider" },
    h("div", { class: "steps" }, stepper("−", "One less", -1), shown, stepper("+", "One more", 1)),
    input,
    ends(min, max),
  );
  return question(control, () => value, "Move the slider to your answer first.", answer);
}

function ends(low, high) {
  return h("div", { class: "ends", "aria-hidden": true }, h("span", {}, low), h("span", {}, high));
}

// `options` are [value, content] pairs.
function choiceQuestion(label, kind, options, hint, answer, footer) {
  const radios = options.map(([value]) => h("input", { type: "radio", name: "choice", value }));
  const labels = options.map(([, content], i) => h("label", {}, radios[i], content));
  const group = h(
    "div",
    { class: `choices ${kind}`, role: "radiogroup", "aria-label": label },
    labels,
  );
  const read = () => options.find((_, i) => radios[i].checked)?.[0] ?? null;
  return question(h("div", {}, group, footer), read, hint, answer);
}
