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
const keys = (text) => h("p", { class: "keys" }, `With a keyboard, ${text}.`);
const banner = (...children) => h("p", { class: "banner" }, ...children);

// The second half of a double click or tap must not act on whatever has taken the first's place.
// Phones do not all count taps, so a press that is soon and near counts as a second half too.
const DOUBLE = { ms: 500, pixels: 30 };
let lastClick = null;
let screenIsNew = false;
let isSecondHalf = false;

function settle() {
  screenIsNew = true;
}

function guardPress(event) {
  isSecondHalf =
    screenIsNew &&
    lastClick !== null &&
    event.timeStamp - lastClick.timeStamp < DOUBLE.ms &&
    Math.hypot(event.x - lastClick.x, event.y - lastClick.y) < DOUBLE.pixels;
  if (isSecondHalf) event.stopPropagation();
}

function guardClick(event) {
  if (event.detail === 0) return; // made by a key or a script
  lastClick = event;
  screenIsNew &&= isSecondHalf || event.detail > 1;
  if (!screenIsNew) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("pointerdown", guardPress, { capture: true });
addEventListener("click", guardClick, { capture: true });

function button(label, action, kind = "primary") {
  return h("button", { type: "button", class: kind, onclick: () => action() }, label);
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
  settle();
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
  const how = keys("choose with the arrow keys, and move on with Tab");
  return h("form", { onsubmit, oninput }, control, actions(next), message, how);
}

function ends(low, high, between) {
  const labels = [h("span", {}, low), between, h("span", {}, high)];
  return h("div", { class: "ends", "aria-hidden": true }, labels);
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
