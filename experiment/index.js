"use strict";

// The entry page. It passes the link's participant on to either task.

function taskLink(task, title, text, art) {
  if (!STUDY.tasks.includes(task)) return null;
  const kept = memory.read(personKey(PARTICIPANT) + task);
  const unsaved = kept?.record?.started && !kept.place.taken;
  const state = unsaved && p(strong("Your record is not saved yet. Go on from where you were."));
  return h(
    "a",
    { class: "task", href: linkTo(`${task}.html`) },
    art,
    h("div", {}, h("h2", {}, title), p(text), state),
  );
}

function showTasks() {
  const bars = picture(
    "monster",
    `<g fill="#fff"><rect x="20" y="12" width="24" height="78" rx="5"/><rect x="56" y="12" width="24" height="78" rx="5"/></g>
    <rect x="20" y="56" width="24" height="34" rx="5" fill="#56b4e9"/><rect x="56" y="34" width="24" height="56" rx="5" fill="#e69f00"/>`,
  );
  const both = STUDY.tasks.length > 1;
  display(
    notice(),
    panel(
      heading(both ? "Two learning tasks" : "A learning task"),
      both && p("If someone invited you, play the task that they asked for."),
      taskLink(
        "monsters",
        "The monster game",
        "Learn what makes a monster good at picking magic fruits.",
        monster(26),
      ),
      taskLink(
        "confidence",
        "The confidence task",
        "Judge whether a dial really controls your meter.",
        bars,
      ),
      p(
        "You can stop at any time",
        VISITOR ? ". " : ", and come back to where you were. ",
        PRIVACY,
      ),
    ),
  );
}

const problem = linkProblem();
if (problem) display(problem);
else if (ONLINE) location.replace(linkTo(`${STUDY.tasks[0]}.html`));
else {
  showTasks();
  addEventListener("pageshow", (event) => event.persisted && showTasks());
}
