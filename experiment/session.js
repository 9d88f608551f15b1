"use strict";

const now = () => new Date().toISOString().replace(/\.\d+/, "");

// One person's run through one `task`. `fields()` starts its record, and `screens(session)` lists
// the screens as functions. The last screens show `news(score(record))`, and the score outlasts
// the record.
class Session {
  constructor({ task, fields, screens, score = () => null, news }) {
    Object.assign(this, { task, fields, screens, score, news });
  }

  async run() {
    const problem = linkProblem();
    if (problem) return display(problem);
    this.idHash = ONLINE ? await hashId(RECRUITERS_ID) : null;
    const due = STUDY.tasks.find((task) => task === this.task || !this.kept(task).place?.finished);
    if (ONLINE && due !== this.task) return this.goTo(due);
    this.key = this.kept(this.task).key;
    // Follow another tab, so that the two cannot give different answers to one question.
    addEventListener(
      "storage",
      (event) => event.key === this.key && event.newValue && this.resume({ following: true }),
    );
    addEventListener("pageshow", (event) => event.persisted && this.resume());
    addEventListener("beforeunload", (event) => this.isAtRisk() && event.preventDefault());
    this.resume();
  }

  kept(task) {
    const key = personKey(this.idHash ?? PARTICIPANT) + task;
    return { key, ...memory.read(key) };
  }

  // By way of this history entry, which is all the memory there is where storage is blocked.
  goTo(task) {
    this.leaving = true;
    history.replaceState(history.state, "", linkTo(`${task}.html`));
    location.reload();
  }

  // A tab that only follows neither writes nor sends, since it would race the one in use.
  resume({ following = false } = {}) {
    ({ record: this.record, place: this.place } = this.kept(this.task));
    if (!this.place) return this.begin(0);
    if (following && ONLINE && this.place.finished) return display(outcome(this));
    if (!following) this.keep();
    this.show(this.record?.started && this.welcomeBack());
  }

  begin(restarts) {
    this.place = { screen: 0 };
    this.record = {
      ...RECORD,
      task: this.task,
      id: randomId(),
      participant: PARTICIPANT,
      id_hash: this.idHash,
      restarts,
      consent: null,
      check_attempts: 0,
      ...this.fields(),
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
    this.record.started ??= now();
    this.place = { screen: this.place.screen + 1 };
    if (this.place.screen === this.screens(this).length) {
      this.record.finished = now();
      this.place = { finished: true, score: this.score(this.record) };
    }
    this.keep();
    this.show();
  }

  // Whether to ask before the page closes.
  isAtRisk() {
    if (this.leaving || !this.place?.finished) return false;
    const goesWithTab = VISITOR || !memory.lasting;
    const copies = ONLINE ? held(this) : [this];
    return copies.some(
      ({ record, place }) => record && !place.received && (goesWithTab || !place.taken),
    );
  }

  // These two read first, since another tab may have erased the record.
  amend(key, changes) {
    const { record, place } = memory.read(key) ?? {};
    if (record) memory.write(key, { record, place: { ...place, ...changes } });
  }

  erase(key) {
    const { record, place } = memory.read(key) ?? {};
    if (record) memory.write(key, { place: { ...place, restarts: record.restarts } });
  }

  currentScreen() {
    if (this.place.finished) return ending(this);
    if (STUDY.consent && !this.record.consent) return consent(this);
    return this.screens(this)[this.place.screen]();
  }

  show(welcomeBack) {
    const opening = this.place.screen === 0;
    const screen = this.currentScreen();
    const forgetful =
      "This browser will not keep your place. Leave this tab open until you finish.";
    display(!memory.lasting && banner(forgetful), opening && notice(), welcomeBack, screen);
    this.since = performance.now();
  }

  welcomeBack() {
    const someoneElse = button("Not you?", () => this.askToRestart(), "plain");
    return banner("Welcome back. This is where you left off. ", someoneElse);
  }

  // Online, a new start would draw a new condition. Nor may it cost an invited person's record.
  askToRestart() {
    const { restarts } = this.record ?? this.place;
    const back = button("Go back", () => this.resume());
    const ownLink = !VISITOR && p("This link is for one person. Someone else needs their own.");
    if (ONLINE || (!VISITOR && this.record?.finished))
      return display(panel(heading("Please open your own link"), ownLink, actions(back)));
    display(
      panel(
        heading("Start again for someone else?"),
        p("Each person should play only once. Answers that have not been saved will be lost."),
        ownLink,
        actions(
          back,
          button("Start again", () => this.begin(restarts + 1), "secondary"),
        ),
      ),
    );
  }
}
