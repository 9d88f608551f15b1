"use strict";

// What the browser keeps, under one key for each person and task. It holds a record with its
// place, or once the record is safe elsewhere, only the place.

const PREFIX = `funclearn:${RECORD.version}:${location.pathname.replace(/[^/]*$/, "")}:`;
const personKey = (who) => `${PREFIX}${RECORD.seed}:${RECORD.design}:${who ?? "visitor"}:`;

// Visitors cannot be told apart, so what one of them leaves must go with the tab.
const shelf = () => (VISITOR ? sessionStorage : localStorage);

// Where storage is blocked or full, the tab's history entry still survives a reload.
const memory = {
  lasting: true,
  read(key) {
    if (history.state?.[key]) return history.state[key];
    try {
      return JSON.parse(shelf().getItem(key));
    } catch {
      return null;
    }
  },
  write(key, value) {
    try {
      shelf().setItem(key, JSON.stringify(value));
      if (history.state?.[key]) history.replaceState({ ...history.state, [key]: null }, "");
    } catch {
      memory.lasting = false;
      history.replaceState({ ...history.state, [key]: value }, "");
    }
  },
};
