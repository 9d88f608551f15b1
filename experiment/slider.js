"use strict";

const TAP_PIXELS = 8;

// A slider that suggests no answer: it has no value and no handle until it is touched, and the
// keys start from its middle.
function sliderQuestion(label, [min, max], answer, preview = () => {}) {
  const input = h("input", { type: "range", min, max, step: 1, "aria-label": label });
  input.value = Math.round((min + max) / 2);
  input.setAttribute("aria-valuetext", "No answer yet");
  input.dataset.focus = "";
  const shown = h("div", { class: "reading", "aria-hidden": true }, "?");
  let value = null;
  input.addEventListener("input", () => {
    value = input.valueAsNumber;
    shown.textContent = value;
    input.removeAttribute("aria-valuetext");
    control.classList.add("set");
    preview(value);
  });
  const set = (to) => {
    input.value = to; // which keeps it within the ends
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };

  // The track follows the pointer itself. Left to the browser, the unseen handle would catch
  // touches near the middle, and on iOS no other touch would move it.
  let dragging = false;
  let touch = null; // where a finger came down, until it proves to be a tap, a drag or a scroll
  const follow = (event) => {
    const { left, width, height: handle } = input.getBoundingClientRect();
    const share = (event.clientX - left - handle / 2) / (width - handle);
    set(Math.round(min + share * (max - min)));
  };
  const track = h(
    "div",
    {
      class: "track",
      onpointerdown: (event) => {
        if (event.button !== 0) return;
        track.setPointerCapture(event.pointerId);
        dragging = event.pointerType === "mouse";
        if (dragging) follow(event);
        else touch = event;
      },
      onpointermove: (event) => {
        if (touch && Math.hypot(event.x - touch.x, event.y - touch.y) > TAP_PIXELS) {
          dragging = Math.abs(event.x - touch.x) > Math.abs(event.y - touch.y);
          touch = null;
        }
        if (dragging) follow(event);
      },
      onpointerup: (event) => touch && follow(event),
      onlostpointercapture: () => ([dragging, touch] = [false, null]),
      onmousedown: (event) => {
        event.preventDefault();
        input.focus({ preventScroll: true });
      },
    },
    input,
  );

  const stepper = (sign, name, by) => {
    const attributes = { type: "button", class: "step", tabindex: -1, "aria-label": name };
    return h("button", { ...attributes, onclick: () => set(value + by) }, sign);
  };
  const control = h(
    "div",
    { class: "slider" },
    h("div", { class: "steps" }, stepper("−", "One less", -1), shown, stepper("+", "One more", 1)),
    track,
    ends(min, max, h("span", { class: "how" }, "Click or tap the line to answer")),
  );
  return question(control, () => value, "Choose your answer on the line first.", answer);
}
