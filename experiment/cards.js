"use strict";

// Monster cards, and the board on which they are revealed. A card is [x1, x2, x3], and the
// record's `features` names the three.

const fruitsOf = (record, card) => MONSTERS.outcomes[record.function_type][card];

// The names stand in one order for everyone, so that their place does not give away their weight.
const traits = (record, card) =>
  MONSTERS.featureNames.map((name) => [name, card[record.features.indexOf(name)]]);

const describe = (record, card) =>
  traits(record, card)
    .map((trait) => trait.join(" "))
    .join(", ");

// `fruits` is left out while it is hidden.
function cardFace(named, look, fruits) {
  const [low, high] = MONSTERS.featureRange;
  const rows = named.map(([name, value]) => {
    const pips = range(low, high).map((n) => h("i", n <= value ? { class: "on" } : {}));
    const meter = h("span", { class: "pips", "aria-hidden": true }, pips);
    return h("span", { class: "trait" }, h("span", {}, name), " ", meter, h("b", {}, value), " ");
  });
  const hidden = fruits === undefined;
  const count = hidden ? h("span", { "aria-hidden": true }, "?") : [fruits, unseen(" fruits")];
  const badge = h("span", { class: "badge" }, fruit(), count);
  return h("span", { class: hidden ? "card" : "card open" }, monster(look), rows, badge);
}

function moveByArrow(event, slots) {
  const columns = slots.filter((slot) => slot.offsetTop === slots[0].offsetTop).length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!by) return;
  event.preventDefault();
  slots[slots.indexOf(event.target) + by]?.focus();
}

const seesAll = (record) => record.horizon === MONSTERS.learningCards.length;

function noteCard(session, card, i) {
  session.note("learning", { card, outcome: fruitsOf(session.record, card), position: i + 1 });
}

// Whoever sees every card sees them all at once. The first card's time is that of the whole board.
function openBoard(session, deal) {
  const { record } = session;
  const faces = deal.cards
    .map((card, i) => cardFace(traits(record, card), deal.looks[i], fruitsOf(record, card)))
    .map((face) => h("div", { role: "listitem" }, face));
  const proceed = button("Go on to the test", () => {
    deal.cards.forEach((card, i) => noteCard(session, card, i));
    session.next();
  });
  return h(
    "section",
    { class: "table" },
    heading(`Study these ${faces.length} cards`),
    h("div", { class: "board", role: "list", "aria-label": "Monster cards" }, faces),
    actions(proceed), // below the last card, so that on a phone nobody misses the rest
  );
}

// `deal` has the cards in their places, their looks, and the order of the passive marks.
function board(session, deal) {
  const { record } = session;
  const passive = record.learning_type === "passive";
  const left = () => record.horizon - record.learning.length;
  const isOpen = (i) => record.learning.some((row) => row.position === i + 1);
  const marked = () => (passive && left() ? deal.marks[record.learning.length] : null);
  const mayOpen = (i) => left() > 0 && !isOpen(i) && (!passive || i === marked());

  const slots = deal.cards.map((_, i) => button("", () => reveal(i), "slot"));
  const onkeydown = (event) => moveByArrow(event, slots);
  const status = h("p", { role: "status" });
  // Each keeps its own place throughout, so that one tap too many on the first leaves the board up.
  const find = button("Find the marked card", () => slots[marked()].focus(), "secondary");
  const proceed = button("Go on to the test", () => session.next());

  function draw(i) {
    const card = deal.cards[i];
    const fruits = isOpen(i) ? fruitsOf(record, card) : undefined;
    slots[i].replaceChildren(cardFace(traits(record, card), deal.looks[i], fruits));
  }

  function update() {
    slots.forEach((slot, i) => {
      slot.setAttribute("aria-disabled", !mayOpen(i));
      slot.classList.toggle("marked", i === marked());
    });
    const last = record.learning.at(-1);
    status.replaceChildren(
      unseen(last ? `${describe(record, last.card)}: ${last.outcome} fruits. ` : ""),
      strong(left() ? `${plural(left(), "card")} left to reveal` : "Study the cards, then go on"),
    );
    find.disabled = left() === 0;
    proceed.disabled = left() > 0;
  }

  function reveal(i) {
    if (!mayOpen(i)) return;
    noteCard(session, deal.cards[i], i);
    session.keep();
    draw(i);
    update();
    // Not to the next card itself: on a phone that would scroll the new number out of sight.
    if (passive && left()) find.focus({ preventScroll: true });
  }

  slots.forEach((_, i) => draw(i));
  update();
  return h(
    "section",
    { class: "table" },
    heading(passive ? "Reveal the marked card" : "Choose which cards to reveal"),
    keys("move with Tab or the arrow keys, and reveal with Space"),
    h("div", { class: "board", role: "group", "aria-label": "Monster cards", onkeydown }, slots),
    h("div", { class: "dock" }, status, passive && find, proceed),
  );
}
