"use strict";

// The entry page. It passes the link's participant on to either task.

function taskLink(page, title, text, art) {
  return h(
    "a",
    { class: "task", href: linkTo(page) },
    art,
    h("div", {}, h("h2", {}, title), p(text)),
  );
}

function keptRecords() {
  const records = memory
    .keys()
    .filter((key) => key.startsWith(FINISHED))
    .sort();
  const save = (record) =>
    h(
      "li",
      {},
      button(recordName(record), () => download(record), "plain"),
    );
  return (
    records.length > 0 &&
    h(
      "details",
      {},
      h("summary", {}, "Records finished in this browser"),
      p("Choose one to save it again."),
      h("ul", {}, records.map(memory.read).filter(Boolean).map(save)),
    )
  );
}

function showTasks() {
  const bars = picture(
    "monster",
    `<g fill="#fff"><rect x="20" y="12" width="24" height="78" rx="5"/><rect x="56" y="12" width="24" height="78" rx="5"/></g>
    <rect x="20" y="56" width="24" height="34" rx="5" fill="#56b4e9"/><rect x="56" y="34" width="24" height="56" rx="5" fill="#e69f00"/>`,
  );
  const who =
    PARTICIPANT === null ? "You are playing as a visitor." : `You are participant ${PARTICIPANT}.`;
  display(
    panel(
      heading("Two learning tasks"),
      p(strong(who), " If someone invited you, play the task that they asked for."),
      taskLink(
        "monsters.html",
        "The monster game",
        "Learn what makes a monster good at picking magic fruits.",
        monster(26),
      ),
      taskLink(
        "confidence.html",
        "The confidence task",
        "Judge whether a dial really controls your meter.",
        bars,
      ),
      p(
        "You can stop at any time, and come back to where you were. These pages send nothing " +
          "anywhere: at the end of a task, you save your answers as a file.",
      ),
      keptRecords(),
    ),
  );
}

if (LINK_IS_KNOWN) showTasks();
else showUnknownLink();
