"use strict";

// The monster game of Jones et al.: instructions, learning, two tests and the bonus.

const { currency } = MONSTERS;
const money = (cents) =>
  (cents / 100).toLocaleString("en", { style: "currency", currency, minimumFractionDigits: 2 });
const trialCounts = (record) => MONSTERS.trialCounts[record.horizon];
const estimateCount = (record) => Object.values(trialCounts(record)).reduce((a, b) => a + b);

const randomShuffle = () => Math.floor(Math.random() * 2 ** 32);
const randomCell = () => Math.floor(Math.random() * MONSTERS.cells.length);

// The fields that a condition fills. A researcher's own function goes with the record.
function assignment(cell, shuffle) {
  const name = MONSTERS.cells[cell].function_type;
  const outcomes = MONSTERS.paperFunctions.includes(name) ? null : MONSTERS.outcomes[name];
  return { ...MONSTERS.cells[cell], shuffle, features: dealFor(shuffle).features, outcomes };
}

function monsterFields() {
  const answers = { learning: [], estimates: [], pairs: [] };
  const fields = { currency, counter: null, counter_size: null, ...answers };
  if (ONLINE) return fields;
  const [cell, shuffle] = VISITOR ? [randomCell(), randomShuffle()] : ASSIGNMENTS[PARTICIPANT];
  return { ...assignment(cell, shuffle), ...fields };
}

// Online, only a person who begins takes a number from the counter, and the record keeps it.
async function begin(session) {
  if (!ONLINE) return session.next();
  display(panel(heading("One moment"), h("p", { class: "waiting" }, "Your game is being set up.")));
  const counter = await nextNumber();
  if (session.place?.screen !== 0) return; // another tab got there first
  const size = MONSTERS.cells.length;
  const cell = counter === null ? randomCell() : ASSIGNMENTS[(counter % size) + 1][0];
  // The counter wraps, so each person needs shuffles of their own.
  Object.assign(session.record, assignment(cell, randomShuffle()), { counter, counter_size: size });
  session.next();
}

// The design lists a pair's features as they stand on the screen, so a pair can tie. It then earns
// nothing, and the largest bonus that the person is told of leaves it out.
const asCards = (record, pair) =>
  pair.map((shown) => record.features.map((name) => shown[MONSTERS.featureNames.indexOf(name)]));

// Everything that chance decides for one player.
function dealFor(seed) {
  const random = generator(seed);
  const shuffle = (items) => shuffled(items, random);
  const looks = shuffle(LOOKS);
  const cards = shuffle(MONSTERS.learningCards);
  return {
    cards,
    looks: looks.splice(0, cards.length),
    pairLooks: looks.splice(0, 2 * MONSTERS.pairs.length),
    estimateLooks: looks,
    features: shuffle(MONSTERS.featureNames),
    marks: shuffle(range(0, cards.length - 1)),
    pairs: shuffle(MONSTERS.pairs).map(shuffle),
    blocks: shuffle(["recall", "interpolation", "extrapolation"]),
    tested: shuffle(cards),
    extrapolation: shuffle(MONSTERS.extrapolationCards),
  };
}

function estimateTrials(record, deal) {
  const seen = (card) => record.learning.some((row) => `${row.card}` === `${card}`);
  const pools = {
    recall: deal.tested.filter(seen),
    interpolation: deal.tested.filter((card) => !seen(card)),
    extrapolation: deal.extrapolation,
  };
  return deal.blocks.flatMap((trial_type) =>
    pools[trial_type]
      .slice(0, trialCounts(record)[trial_type])
      .map((card) => ({ trial_type, card })),
  );
}

function bonusCents(record) {
  const estimates = record.estimates.map(({ card, estimate }) => {
    const error = Math.abs(estimate - fruitsOf(record, card));
    return MONSTERS.estimateCents.find(([limit]) => error <= limit)?.[1] ?? 0;
  });
  const pairs = record.pairs.map(({ left, right, choice }) => {
    const [chosen, other] = choice === "left" ? [left, right] : [right, left];
    return fruitsOf(record, chosen) > fruitsOf(record, other) ? MONSTERS.pairCents : 0;
  });
  return [...estimates, ...pairs].reduce((a, b) => a + b);
}

function mostCents(record) {
  const [[, best]] = MONSTERS.estimateCents;
  const untied = MONSTERS.pairs
    .map((pair) => asCards(record, pair))
    .filter(([a, b]) => fruitsOf(record, a) !== fruitsOf(record, b));
  return estimateCount(record) * best + untied.length * MONSTERS.pairCents;
}

function welcome(session) {
  const [low, high] = MONSTERS.featureRange;
  const [first, second, third] = MONSTERS.featureNames.map(strong);
  // All three alike, and no number of fruits, so that the example teaches nothing.
  const example = MONSTERS.featureNames.map((name) => [name, (low + high) / 2]);
  return panel(
    heading("The monster game"),
    h(
      "div",
      { class: "example" },
      cardFace(example, 25),
      h(
        "div",
        {},
        p("These monsters pick magic fruits. Some pick many, and some pick few."),
        p(
          "Each card shows how ",
          first,
          ", ",
          second,
          " and ",
          third,
          ` its monster is, from ${low} to ${high}.`,
        ),
      ),
    ),
    p(
      strong("Your goal is to predict how many fruits a monster picks"),
      " from these three numbers. Its looks do not matter.",
    ),
    actions(button("Begin", () => begin(session))),
  );
}

function instructions(session) {
  const { record } = session;
  const shown = `You will see ${MONSTERS.learningCards.length} cards, with the number of fruits hidden. `;
  const cards = strong(plural(record.horizon, "card"));
  const stays = " A number that you reveal stays in view until the test.";
  const all = ["You will see ", cards, " with their fruits. Study them for as long as you like."];
  const learning = {
    active: [shown, "You will reveal it on ", cards, ", and you choose which.", stays],
    passive: [shown, "You will reveal it on ", cards, ", marked for you at random.", stays],
    none: ["You will go straight to the test, without any examples. Give your best guesses."],
  };
  return panel(
    heading("How it works"),
    p(seesAll(record) ? all : learning[record.learning_type]),
    p(
      "The test has two parts, both with new monsters. Good answers earn a bonus of up to ",
      strong(money(mostCents(record))),
      ". You will learn how you did only at the end.",
    ),
    p("Please take no notes or pictures."),
    actions(button("Next", () => session.next())),
  );
}

// The same for every condition, and silent on which cards are worth revealing.
const QUESTIONS = [
  {
    text: "What should you use to predict how many fruits a monster picks?",
    options: ["Its looks", "The three numbers on its card", "The place of its card on the screen"],
    right: 1,
    reminder: "Predict from the three numbers. A monster’s looks do not matter.",
  },
  {
    text: "What earns a larger bonus?",
    options: ["Finishing quickly", "Nothing: it is fixed", "Good answers in the test"],
    right: 2,
    reminder: "Good answers in the test earn the bonus.",
  },
];

function testIntroduction(session, test, ...text) {
  const part = test === session.record.first_test ? 1 : 2;
  const title = { estimates: "How many fruits?", pairs: "Who picked more?" }[test];
  const start = button("Start", () => session.next());
  return panel(heading(`Test, part ${part}: ${title}`), ...text, actions(start));
}

function estimateScreens(session, deal) {
  const { record } = session;
  const total = estimateCount(record);
  const [low, high] = MONSTERS.outcomeRange;
  const reward = ([limit, cents]) =>
    h("li", {}, `within ${limit} fruits: `, strong(money(cents)));
  const introduction = () =>
    testIntroduction(
      session,
      "estimates",
      p(
        `You will see ${total} monsters. Estimate how many fruits each picked, from ${low} to ${high}.`,
      ),
      p("The closer you are, the more you earn:"),
      h("ul", {}, MONSTERS.estimateCents.map(reward)),
    );
  const trial = (i) => () => {
    const asked = estimateTrials(record, deal)[i];
    const label = `Fruits picked by monster ${i + 1}: ${describe(record, asked.card)}`;
    return panel(
      progress(`Monster ${i + 1} of ${total}`, i, total),
      heading("How many fruits did it pick?"),
      h("div", { class: "single" }, cardFace(traits(record, asked.card), deal.estimateLooks[i])),
      sliderQuestion(label, MONSTERS.outcomeRange, (estimate) => {
        session.note("estimates", { ...asked, estimate });
        session.next();
      }),
    );
  };
  return [introduction, ...range(0, total - 1).map(trial)];
}

function pairScreens(session, deal) {
  const total = deal.pairs.length;
  const introduction = () =>
    testIntroduction(
      session,
      "pairs",
      p(`You will see ${total} pairs of monsters. Choose the one that picked more fruits.`),
      p("Each correct choice earns ", strong(money(MONSTERS.pairCents)), "."),
    );
  const trial =
    ([left, right], i) =>
    () => {
      const title = "Who picked more fruits?";
      const face = (card, side) =>
        cardFace(traits(session.record, card), deal.pairLooks[2 * i + side]);
      const options = [
        ["left", face(left, 0)],
        ["right", face(right, 1)],
      ];
      return panel(
        progress(`Pair ${i + 1} of ${total}`, i, total),
        heading(title),
        choiceQuestion(title, "pair", options, "Choose one of the two cards first.", (choice) => {
          session.note("pairs", { left, right, choice });
          session.next();
        }),
      );
    };
  return [introduction, ...deal.pairs.map((pair) => asCards(session.record, pair)).map(trial)];
}

function bonus({ cents, most }) {
  const earned = h("strong", { id: "bonus" }, money(cents));
  return [
    parade(dealFor(cents).looks.slice(0, 5)),
    h("p", { class: "prize" }, "Your bonus is ", earned, ` out of ${money(most)}.`),
    VISITOR && p("Unless someone has offered to pay it, this is just a score."),
  ];
}

function monsterScreens(session) {
  const { record } = session;
  if (!record.learning_type) return [() => welcome(session)];
  const deal = dealFor(record.shuffle);
  const tests = [estimateScreens(session, deal), pairScreens(session, deal)];
  if (record.first_test === "pairs") tests.reverse();
  return [
    () => welcome(session),
    () => instructions(session),
    () => comprehensionCheck(session, QUESTIONS),
    ...(record.horizon ? [() => (seesAll(record) ? openBoard : board)(session, deal)] : []),
    ...tests.flat(),
  ];
}

new Session({
  task: "monsters",
  fields: monsterFields,
  screens: monsterScreens,
  score: (record) => ({ cents: bonusCents(record), most: mostCents(record) }),
  news: bonus,
}).run();
