"use strict";

// Doozandeh's task on one screen. The visible host is Alex, the hidden one Sam, and the guest's
// phone is "your meter".

const ROUNDS = CONFIDENCE.trials.length;

// A vertical bar. Its `set` takes a value, or null for an unknown one.
function gauge(name, kind, value = null) {
  const [low, high] = CONFIDENCE.scale;
  const [fill, number] = [h("div", { class: "fill" }), h("b")];
  const scale = h("div", { class: "scale" }, h("span", {}, high), h("span", {}, low));
  const bar = h("div", { class: "bar", "aria-hidden": true }, fill, scale);
  const element = h("div", { class: `gauge ${kind}` }, h("span", {}, name), bar, number);
  element.set = (to) => {
    fill.style.height = `${(100 * ((to ?? low) - low)) / (high - low)}%`;
    number.textContent = to ?? "?";
  };
  element.set(value);
  return element;
}

function apparatus(cue, criterion) {
  const dial = gauge("Alex’s dial", "dial", cue);
  const meter = gauge("Your meter", "meter", criterion);
  const element = h("div", { class: "apparatus" }, dial, meter, gauge("Sam’s dial", "covered"));
  return { element, dial, meter };
}

// The pairs so far stay in view as numbers, as on the paper's phones. A plot would be another task.
function pairTable(pairs, shown = pairs.length) {
  const row = (name, kind, side) => {
    const cells = pairs.map((pair, i) => h("td", {}, i < shown && pair[side]));
    return h("tr", { class: kind }, h("th", { scope: "row" }, name), cells);
  };
  const rows = h("tbody", {}, row("Alex", "dial", 0), row("You", "meter", 1));
  return h("table", { class: "pairs", "aria-label": "Alex’s dial and your meter so far" }, rows);
}

const roundProgress = (round) => progress(`Round ${round + 1} of ${ROUNDS}`, round, ROUNDS);

function welcome(session) {
  const [low, high] = CONFIDENCE.scale;
  return panel(
    heading("Who moves your meter?"),
    apparatus(null, null).element,
    p(
      `You have a meter that runs from ${low} to ${high}. Two players, Alex and Sam, each have a ` +
        "dial. You can see Alex’s dial, but never Sam’s.",
    ),
    p(
      "In each round ",
      strong("just one of them controls your meter"),
      ", and it is as likely to be Sam as Alex. The meter follows that player’s dial by some " +
        "rule, sometimes with a little noise. The rule may change from round to round.",
    ),
    actions(button("Begin", () => session.next())),
  );
}

function instructions(session) {
  const [low, high] = CONFIDENCE.ratingRange;
  const steps = [
    "Watch the two players set their dials a few times. Alex only ever turns the dial up. Sam may turn it either way.",
    `Say how confident you are that Alex controls your meter, from ${low} (not at all) to ${high} (certain).`,
    "In some rounds, predict what your meter would show for other settings of Alex’s dial.",
  ];
  return panel(
    heading("How it works"),
    p(`There are ${ROUNDS} rounds. In each one:`),
    h(
      "ol",
      {},
      steps.map((step) => h("li", {}, step)),
    ),
    p("Go by your own impression, and please do not draw or take notes."),
    actions(button("Next", () => session.next())),
  );
}

// Silent on what a set of numbers that Alex controls would look like.
const QUESTIONS = [
  {
    text: "Who controls your meter in a round?",
    options: ["Always Alex", "Either Alex or Sam, but not both", "Alex and Sam together"],
    right: 1,
    reminder: "Just one of them controls your meter, and it is as likely to be Sam as Alex.",
  },
  {
    text: `What does a rating of ${CONFIDENCE.ratingRange[1]} mean?`,
    options: ["I am certain that it is Alex", "I am certain that it is Sam", "I cannot tell"],
    right: 0,
    reminder: "The rating says how confident you are that Alex controls your meter.",
  },
];

function watch(session, { pairs }, round) {
  const { place } = session;
  place.shown ??= 0;
  const { element, dial, meter } = apparatus(...(pairs[place.shown - 1] ?? []));
  const table = h("div");
  const status = h("p", { class: "unseen", role: "status" });
  const advance = h("button", { type: "button", class: "primary", "data-focus": "" });

  function update() {
    table.replaceChildren(pairTable(pairs, place.shown));
    const more = `Show setting ${place.shown + 1} of ${pairs.length}`;
    advance.textContent = place.shown < pairs.length ? more : "Give my rating";
  }

  advance.addEventListener("click", () => {
    if (place.shown === pairs.length) return session.next();
    const [cue, criterion] = pairs[place.shown++];
    session.keep();
    dial.set(cue);
    meter.set(criterion);
    status.textContent = `Alex’s dial ${cue}, your meter ${criterion}.`;
    update();
  });
  update();
  return panel(
    roundProgress(round),
    heading("Watch your meter"),
    element,
    table,
    status,
    actions(advance),
  );
}

function rate(session, { trial, pairs }, round) {
  const title = "How confident are you that Alex controls your meter?";
  const [low, high] = CONFIDENCE.ratingRange;
  const options = range(low, high).map((n) => [n, h("span", {}, n)]);
  const anchors = ends(`${low}: not at all`, `${high}: certain`);
  const answer = (confidence) => {
    session.note("ratings", { trial, confidence });
    session.next();
  };
  const label = `From ${low}, not at all, to ${high}, certain`;
  return panel(
    roundProgress(round),
    heading(title),
    pairTable(pairs),
    choiceQuestion(label, "rating", options, "Choose a number first.", answer, anchors),
  );
}

function predict(session, { trial, pairs }, round, cue) {
  const title = `Alex sets the dial to ${cue}. What will your meter show?`;
  const { element, meter } = apparatus(cue, null);
  element.classList.add("predicting");
  const answer = (prediction) => {
    session.note("predictions", { trial, cue, prediction });
    session.next();
  };
  const slider = sliderQuestion(title, CONFIDENCE.scale, answer, meter.set);
  return panel(roundProgress(round), heading(title), element, pairTable(pairs), slider);
}

function confidenceScreens(session) {
  const rounds = CONFIDENCE.trials.flatMap((trial, round) => {
    const confident = session.record.ratings[round]?.confidence > CONFIDENCE.predictAbove;
    return [
      () => watch(session, trial, round),
      () => rate(session, trial, round),
      ...(confident ? trial.asked : []).map((cue) => () => predict(session, trial, round, cue)),
    ];
  });
  return [
    () => welcome(session),
    () => instructions(session),
    () => comprehensionCheck(session, QUESTIONS),
    ...rounds,
  ];
}

new Session({
  task: "confidence",
  fields: () => ({ ratings: [], predictions: [] }),
  screens: confidenceScreens,
  news: () => [p("Alex and Sam were part of the story: everyone sees the same numbers.")],
}).run();
