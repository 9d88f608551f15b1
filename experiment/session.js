"use strict";

// What both tasks share: who is playing, keeping their place, and saving their record.

// Only a number from the list is ever used or recorded; the link may hold anything.
const LINK = [...new URLSearchParams(location.search)].find(([name]) =>
  /^participant$/i.test(name),
);
const PARTICIPANT = LINK ? LINK[1].trim() : null;
const LINK_IS_KNOWN = PARTICIPANT === null || Object.hasOwn(ASSIGNMENTS, PARTICIPANT);
const HOME = location.pathname.replace(/[^/]*$/, "");
const PREFIX = `funclearn:${RECORD.version}:${HOME}:`;
const FINISHED = `${PREFIX}finished:`;

const linkTo = (page) => (PARTICIPANT === null ? page : `${page}?participant=${PARTICIPANT}`);

function showUnknownLink() {
  display(
    panel(
      heading("This link is not on our list"),
      p("Check that you copied all of it, or ask the person who invited you for a new one."),
      p("If nobody invited you, ", h("a", { href: "index.html" }, "play as a visitor"), "."),
    ),
  );
}

// Where storage is blocked or full, the tab's history entry still survives a reload.
const memory = {
  lasting: true,
  read(key) {
    if (history.state?.[key]) return history.state[key];
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  },
  write(key, value) {
    try {
      localStorage.setItem(key, JSON.stringify(value));
      if (history.state) history.replaceState(null, "");
    } catch {
      memory.lasting = false;
      history.replaceState({ ...history.state, [key]: value }, "");
    }
  },
  keys() {
    try {
      return Object.keys(localStorage);
    } catch {
      return [];
    }
  },
};

// CRC-32 of the record as compact JSON with sorted keys, as `funclearn collect` computes it.
function checksum(record) {
  const keys = new Set();
  JSON.stringify(record, (key, value) => (keys.add(key), value));
  let crc = ~0;
  for (const byte of new TextEncoder().encode(JSON.stringify(record, [...keys].sort()))) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}

const recordText = (record) => JSON.stringify({ ...record, checksum: checksum(record) }) + "\n";
const recordName = ({ task, participant, id }) => `${task}-${participant ?? "visitor"}-${id}.json`;

function download(record) {
  const href = URL.createObjectURL(new Blob([recordText(record)], { type: "application/json" }));
  h("a", { href, download: recordName(record) }).click();
}

// One person's run through one task. `fields(assignment)` starts its record, where a visitor's
// assignment is undefined, and `screens(session)` lists the screens as functions.
class Session {
  constructor(task, fields, screens) {
    Object.assign(this, { task, fields, screens });
    this.key = `${PREFIX}${task}:${RECORD.seed}:${PARTICIPANT ?? "visitor"}`;
  }

  run() {
    if (!LINK_IS_KNOWN) return showUnknownLink();
    // Follow another tab, so that the two cannot give different answers to one question.
    addEventListener(
      "storage",
      (event) => event.key === this.key && event.newValue && this.resume(),
    );
    addEventListener("pageshow", (event) => event.persisted && this.resume());
    this.resume();
  }

  resume() {
    const kept = memory.read(this.key);
    if (!kept?.record) return this.begin(0);
    ({ record: this.record, place: this.place } = kept);
    this.keep();
    this.show(this.place.screen > 0 && this.welcomeBack());
  }

  begin(restarts) {
    this.place = { screen: 0 };
    this.record = {
      ...RECORD,
      task: this.task,
      id: randomId(),
      participant: PARTICIPANT,
      restarts,
      ...this.fields(ASSIGNMENTS[PARTICIPANT]),
    };
    this.keep();
    this.show();
  }

  keep() {
    memory.write(this.key, { record: this.record, place: this.place });
  }

  // Add an answer, with the time since the screen appeared or since the last answer on it.
  note(list, answer) {
    this.record[list].push({ ...answer, ms: Math.round(performance.now() - this.since) });
    this.since = performance.now();
  }

  next() {
    this.record.started ??= new Date().toISOString().replace(/\.\d+/, "");
    this.place = { screen: this.place.screen + 1 };
    this.keep();
    this.show();
  }

  show(banner) {
    const forgetful =
      "This browser will not keep your place. Leave this tab open until you finish.";
    const screen = this.screens(this)[this.place.screen]();
    display(!memory.lasting && h("p", { class: "banner" }, forgetful), banner, screen);
    this.since = performance.now();
  }

  welcomeBack() {
    const someoneElse = button("Not you?", () => this.askToRestart(), "plain");
    return h("p", { class: "banner" }, "Welcome back. This is where you left off. ", someoneElse);
  }

  askToRestart() {
    display(
      panel(
        heading("Start again for someone else?"),
        p("Each person should play only once. Answers to an unfinished task will be lost."),
        PARTICIPANT !== null && p("This link is for one person. Someone else needs their own."),
        actions(
          button("Go back", () => this.show()),
          button("Start again", () => this.begin(this.record.restarts + 1), "secondary"),
        ),
      ),
    );
  }

  // The last screen. The record stays in the browser, in case the file is lost.
  ending(...news) {
    memory.write(FINISHED + this.record.id, this.record);
    const status = h("p", { role: "status", class: "saved" });
    const save = () => {
      download(this.record);
      status.textContent = `Look in your downloads for ${recordName(this.record)}.`;
    };
    const text = h("textarea", { readonly: "", rows: 6, "aria-label": "Your record" });
    text.value = recordText(this.record);
    text.addEventListener("focus", () => text.select());
    return panel(
      heading("Thank you for playing"),
      ...news,
      p(
        strong("One last step: save your record"),
        " and give the file to the person who invited you. It holds your answers and their " +
          "timing, and no personal details. This page has sent nothing anywhere.",
      ),
      actions(button("Save my record", save)),
      status,
      h("details", {}, h("summary", {}, "Cannot save a file?"), p("Copy all of this text."), text),
      actions(
        h("a", { href: linkTo("index.html") }, "Back to both tasks"),
        PARTICIPANT === null && button("Next player", () => this.askToRestart(), "plain"),
      ),
    );
  }
}
