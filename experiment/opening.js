"use strict";

// What both tasks show before the first trial: who is playing, consent, and a check.

// Where the answers go. Every screen that speaks of it takes its words from here.
const PRIVACY = ONLINE
  ? "When you finish, this page sends your answers and their timing to the researchers, through " +
    "a service called DataPipe. A code made from your participant ID goes with them, so that the " +
    "researchers can tell that you took part. The ID itself does not."
  : "These pages send nothing anywhere: at the end of a task, you save your answers as a file.";

function notice() {
  if (ONLINE) return banner(PRIVACY);
  if (!VISITOR) return banner(strong(`You are participant ${PARTICIPANT}.`));
  return banner(
    strong("You are playing as a visitor."),
    " If someone invited you, use the whole link that they sent. A visitor loses their place " +
      "if they close this tab.",
  );
}

function consent(session) {
  const paragraphs = STUDY.consent.text.trim().split(/\n\s*\n/);
  const agree = () => {
    session.record.consent = STUDY.consent.checksum;
    session.keep();
    session.show();
  };
  const decline = () =>
    display(
      panel(
        heading("You are not taking part"),
        p("Nothing has been sent from this task. You can close this tab."),
        ONLINE && p("If you came from Prolific, ", strong("please return your submission there.")),
        actions(button("Go back", () => session.show(), "secondary")),
      ),
    );
  return panel(
    heading("Before you take part"),
    h(
      "div",
      { class: "consent" },
      paragraphs.map((text) => p(text)),
    ),
    actions(button("I agree", agree), button("I do not agree", decline, "secondary")),
  );
}

// Each of `questions` has its `text`, `options`, the index of the `right` one, and a `reminder`
// from the instructions. Nobody is turned away: the record counts their attempts.
function comprehensionCheck(session, questions) {
  const groups = questions.map(({ text, options }, i) => {
    const radio = (value) => h("input", { type: "radio", name: `question${i}`, value });
    const labels = options.map((option, value) => h("label", {}, radio(value), option));
    const reminder = h("p", { class: "reminder", role: "alert" });
    return h("fieldset", {}, h("legend", {}, text), labels, reminder);
  });
  const read = () => {
    const chosen = groups.map((group) => group.querySelector(":checked"));
    return chosen.every(Boolean) ? chosen : null;
  };
  const answer = (chosen) => {
    session.record.check_attempts += 1;
    const wrong = chosen.filter((radio, i) => Number(radio.value) !== questions[i].right);
    if (!wrong.length) return session.next();
    session.keep();
    groups.forEach((group, i) => {
      const missed = wrong.includes(chosen[i]);
      group.lastChild.textContent = missed ? `Not quite. ${questions[i].reminder}` : "";
    });
    wrong.forEach((radio) => (radio.checked = false));
    wrong[0].focus();
    settle();
  };
  const control = h("div", { class: "check" }, groups);
  return panel(
    heading("A quick check"),
    question(control, read, "Answer each question first.", answer),
  );
}
