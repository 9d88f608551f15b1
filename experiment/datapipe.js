"use strict";

// The only code that uses the network: DataPipe's counter, and its store of records.

const PAUSES = [0, 1000, 4000]; // milliseconds before each try
const PATIENCE = 20000;

// The reply's fields and `status`, with `error` unless it is one of the `expected` successes.
async function post(path, expected, fields) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), PATIENCE);
  try {
    const response = await fetch(`${ONLINE.service.replace(/\/$/, "")}/api/${path}/`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ experimentID: ONLINE.experiment, ...fields }),
      signal: request.signal,
    });
    const { status } = response;
    // A gateway's error is not JSON, and nor is a hotel's login page, which can answer 200 too.
    const reply = await response.json().catch(() => null);
    if (reply && !reply.error && expected.includes(status)) return { ...reply, status };
    return { status, error: `${reply?.error ?? `unexpected reply ${status}`}` };
  } catch {
    return { error: "no reply" };
  } finally {
    clearTimeout(timer);
  }
}

async function withRetries(attempt) {
  let reply;
  for (const pause of PAUSES) {
    await new Promise((resume) => setTimeout(resume, pause));
    reply = await attempt();
    if (!reply.error) break;
  }
  return reply;
}

// The counter's next number, or null.
async function nextNumber() {
  const { condition } = await withRetries(() => post("condition", [200]));
  return Number.isInteger(condition) && condition >= 0 ? condition : null;
}

// Gives `stored`, `received` or an `error`. A record that is only received may be in DataPipe's
// queue, which is emptied after a week.
async function store(record) {
  // `open` counts the tries under this name, by any tab, that may have arrived.
  const key = `${PREFIX}upload:${record.id}`;
  const tries = () => memory.read(key) ?? { filename: recordName(record), open: 0 };
  const count = (by) => memory.write(key, { ...tries(), open: tries().open + by });

  async function attempt() {
    count(+1);
    const fields = { filename: tries().filename, data: recordText(record) };
    const { status, error } = await post("data", [201, 202], fields);
    if (!error) return status === 201 ? { stored: true } : { received: true };
    if (error === "FILE_EXISTS") {
      // A queued record holds its name too.
      if (tries().open > 1) return { received: true };
      // No earlier try can have made that file, so it is somebody else's.
      const filename = recordName(record).replace(".json", `-${randomId()}.json`);
      memory.write(key, { filename, open: 0 });
    } else if (status === 400) count(-1);
    return { error };
  }
  return withRetries(attempt);
}
