"use strict";

// The last screens. A record is erased only once DataPipe has stored it, or the person has shown
// the page their file.

const thanks = (session, ...children) =>
  panel(heading("Thank you for playing"), ...session.news(session.place.score), ...children);

function ending(session) {
  if (ONLINE) return sending(session);
  const again = (label) => button(label, () => session.askToRestart(), "plain");
  if (!session.record)
    return thanks(
      session,
      p(
        strong("You have your record. Please give the file to the person who invited you."),
        " This page no longer holds a copy.",
      ),
      actions(
        STUDY.tasks.length > 1 && h("a", { href: linkTo("index.html") }, "Back to both tasks"),
        again(VISITOR ? "Next player" : "Not you?"),
      ),
    );
  const erasing = eraser(session);
  erasing.hidden = !session.place.taken;
  return thanks(
    session,
    p(
      strong("One last step: save your record"),
      " and give the file to the person who invited you. It holds your answers and their timing, " +
        "and no personal details. This page has sent nothing anywhere.",
    ),
    ...saving(session, session, "Save my record", () => (erasing.hidden = false)),
    erasing,
    VISITOR && actions(again("Next player")),
  );
}

// `taken` notes only that the person tried. A download can be blocked, and a clipboard overwritten.
function saving(session, { key, record, place }, label, afterwards = () => {}, kind = "primary") {
  const take = () => {
    place.taken = true;
    session.amend(key, { taken: true });
    afterwards();
  };
  const status = h("p", { role: "status", class: "saved" });
  const save = () => {
    take();
    download(record);
    status.textContent = `Look in your downloads for ${recordName(record)}.`;
  };
  const attributes = { readonly: "", rows: 6, "aria-label": "Your record", oncopy: take };
  const text = h("textarea", { ...attributes, onfocus: () => text.select() }, recordText(record));
  return [
    actions(button(label, save, kind)),
    status,
    h("details", {}, h("summary", {}, "Cannot save a file?"), p("Copy all of this text."), text),
  ];
}

function eraser(session) {
  const message = h("p", { class: "hint", role: "alert" });
  const onchange = async () => {
    const matches = await holdsRecord(chooser.files[0], session.record);
    chooser.value = "";
    if (!matches) message.textContent = "That file is not this record, so nothing was erased.";
    else {
      session.erase(session.key);
      session.resume();
    }
  };
  const chooser = h("input", { type: "file", hidden: "", onchange });
  return h(
    "div",
    { class: "afterwards" },
    p("On a shared computer, erase this page’s copy. It first checks the file that you saved."),
    actions(button("Choose my file, and erase", () => chooser.click(), "secondary")),
    chooser,
    message,
  );
}

// Every finished task that this browser still holds, since a person may go on after a failure.
const held = (session) =>
  STUDY.tasks.map((task) => session.kept(task)).filter(({ record }) => record?.finished);

async function sendAll(session) {
  for (const { key, record } of held(session)) {
    const { stored, received, error } = await store(record);
    if (stored) session.erase(key);
    else session.amend(key, received ? { received } : { error });
  }
}

function sending(session) {
  if (!held(session).length) return outcome(session);
  // One upload at a time, however often the screen is drawn.
  session.upload ??= sendAll(session).then(() => {
    session.upload = null;
    session.resume({ following: true });
  });
  return panel(
    heading("Sending your answers"),
    ...session.news(session.place.score),
    h("p", { class: "waiting" }, "Please keep this page open. It can take a minute or two."),
  );
}

function outcome(session) {
  const copies = held(session);
  const unsent = copies.filter(({ place }) => !place.received);
  if (unsent.some(({ place }) => !place.error)) {
    const here = button("Go on here instead", () => session.resume(), "secondary");
    return panel(heading("You have finished in another tab"), actions(here));
  }
  if (unsent.length) return notSent(session, unsent);
  const next = actions(onward(session, "primary"));
  if (!copies.length) {
    const stored = strong("Your answers have been stored.");
    return thanks(session, p(stored, " This page no longer holds a copy."), next);
  }
  return thanks(
    session,
    p(strong("Your answers have been received."), " There is nothing more to send."),
    next,
    h(
      "details",
      {},
      h("summary", {}, "Have the researchers asked for your record?"),
      p("This browser keeps a copy, in case your answers do not reach their storage."),
      copies.flatMap((copy) => saving(session, copy, saveLabel(copy), undefined, "secondary")),
    ),
  );
}

const TITLES = { monsters: "the monster game", confidence: "the confidence task" };
const saveLabel = ({ record }) =>
  STUDY.tasks.length > 1 ? `Save my record of ${TITLES[record.task]}` : "Save my record";

function notSent(session, unsent) {
  const next = actions(onward(session, "secondary"));
  // Whoever leaves the study is unlikely to come back, so the way out follows the saving.
  const isLast = session.task === STUDY.tasks.at(-1);
  const update = () => (next.hidden = isLast && unsent.some(({ place }) => !place.taken));
  update();
  const tasks = unsent.map(({ record }) => TITLES[record.task]).join(" and ");
  return panel(
    heading("Your answers could not be sent"),
    ...session.news(session.place.score),
    p(
      `Your answers to ${tasks} are still in this browser. Check your connection, and try ` +
        `again. (Cause: ${unsent[0].place.error})`,
    ),
    actions(button("Try again", () => session.show(), "secondary")),
    p(
      strong("If that fails, save your record"),
      " and send the file, or its text, to the researchers. It holds your answers, their timing " +
        "and a code made from your participant ID.",
      isLast && " You can then complete the study.",
    ),
    ...unsent.flatMap((copy) => saving(session, copy, saveLabel(copy), update)),
    next,
  );
}

// Online, the way to the next task or back to the recruiter, if there is one.
function onward(session, kind) {
  const next = STUDY.tasks[STUDY.tasks.indexOf(session.task) + 1];
  if (!next) {
    const href = ONLINE.completion_url?.replaceAll("{id}", encodeURIComponent(RECRUITERS_ID));
    return href && h("a", { class: kind, href }, "Complete the study");
  }
  const onclick = (event) => {
    event.preventDefault();
    session.goTo(next);
  };
  return h("a", { class: kind, href: linkTo(`${next}.html`), onclick }, "Go on to the next task");
}
