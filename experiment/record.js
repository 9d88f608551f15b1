"use strict";

// A record as a file.

// CRC-32 of the record as compact JSON with sorted keys, as `funclearn collect` computes it.
function checksum(record) {
  const names = new Set();
  JSON.stringify(record, (key, value) => (names.add(key), value));
  let crc = ~0;
  for (const byte of new TextEncoder().encode(JSON.stringify(record, [...names].sort()))) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}

const recordText = (record) => JSON.stringify({ ...record, checksum: checksum(record) }) + "\n";

function recordName({ task, participant, id_hash, id }) {
  return `${task}-${participant ?? (id_hash ? "online" : "visitor")}-${id}.json`;
}

async function holdsRecord(file, record) {
  try {
    const { checksum: stated, ...content } = JSON.parse(await file.text());
    return stated === checksum(record) && stated === checksum(content);
  } catch {
    return false;
  }
}

function download(record) {
  const href = URL.createObjectURL(new Blob([recordText(record)], { type: "application/json" }));
  h("a", { href, download: recordName(record) }).click();
}
