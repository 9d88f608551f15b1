"use strict";

// Monsters are put together from these parts. Their looks say nothing about their features.

const BODIES = [
  "M50 24C71 24 83 39 83 58S71 88 50 88 17 77 17 58 29 24 50 24Z",
  "M50 22C66 22 70 34 74 48S86 88 50 88 22 62 26 48 34 22 50 22Z",
  "M34 25H66Q80 25 80 39V74Q80 88 66 88H34Q20 88 20 74V39Q20 25 34 25Z",
  "M50 24C76 24 86 33 83 50S72 88 50 88 20 67 17 50 24 24 50 24Z",
  "M50 22l8 5 10-1 4 8 9 5-1 9 5 8-5 8 1 9-9 5-4 9-10 0-8 3-8-3-10 0-4-9-9-5 1-9-5-8 5-8-1-9 9-5 4-8 10 1Z",
];
// The left half of a headdress; the right is its mirror image.
const TOPS = [
  () => `<path d="M31 34Q20 22 27 9Q31 21 42 27Z" fill="#fff6dc"/>`,
  (light) =>
    `<path d="M41 28Q40 17 33 13" fill="none"/><circle cx="31" cy="11" r="5" fill="${light}"/>`,
  (light) => `<circle cx="28" cy="27" r="10" fill="${light}"/>`,
  (light) => `<path d="M35 32Q26 4 36 5T45 28Z" fill="${light}"/>`,
  (light) => `<path d="M34 30 33 14 43 22 50 8V30Z" fill="${light}"/>`,
];
const EYES = [
  [[50, 46, 11]],
  [
    [40, 47, 8],
    [60, 47, 8],
  ],
  [
    [36, 50, 6],
    [50, 42, 7],
    [64, 50, 6],
  ],
];
const MOUTHS = [
  `<path d="M41 66Q50 73 59 66" fill="none"/>`,
  `<path d="M43 67l3 6 3-5M51 68l3 5 3-6" fill="#fff" stroke-width="1.5"/><path d="M39 66Q50 70 61 66" fill="none"/>`,
  `<path d="M41 65H59Q58 75 50 75T41 65Z" fill="#7c2d48"/><path d="M47 65v4h6v-4" fill="#fff" stroke-width="1.5"/>`,
];
const LOOKS = range(0, BODIES.length * TOPS.length * EYES.length - 1);

function picture(kind, markup) {
  const holder = h("span", { class: kind, "aria-hidden": true });
  holder.innerHTML = `<svg viewBox="0 0 100 100" stroke="#2a2540" stroke-width="2.2"
    stroke-linejoin="round" stroke-linecap="round">${markup}</svg>`;
  return holder;
}

// Each of LOOKS gives another body, headdress or number of eyes.
function monster(look) {
  const random = generator(look);
  const hue = Math.round(look * 137.5) % 360;
  const [skin, light] = [`hsl(${hue} 62% 66%)`, `hsl(${hue + 35} 85% 82%)`];
  const top = TOPS[Math.floor(look / BODIES.length) % TOPS.length](light);
  const arm = pick(["M26 64Q9 62 8 49Q17 48 28 56Z", "M27 57Q9 61 9 75Q19 75 28 66Z"], random);
  const half = `${top}<path d="${arm}"/><path d="M34 80Q25 95 33 95H42Q47 95 46 80Z"/>`;
  const gaze = pick([-1.5, 0, 1.5], random);
  const eyes = EYES[Math.floor(look / BODIES.length / TOPS.length)].map(
    ([x, y, r]) => `<circle cx="${x}" cy="${y}" r="${r}" fill="#fff"/>
      <circle cx="${x + gaze}" cy="${y + 1}" r="${r * 0.42}" fill="#2a2540" stroke="none"/>`,
  );
  return picture(
    "monster",
    `<g fill="${skin}">${half}<g transform="matrix(-1 0 0 1 100 0)">${half}</g>
      <path d="${BODIES[look % BODIES.length]}"/></g>
    <g fill="${light}" stroke="none"><circle cx="32" cy="64" r="4"/><circle cx="68" cy="64" r="4"/></g>
    ${eyes.join("")}${pick(MOUTHS, random)}`,
  );
}

function fruit() {
  return picture(
    "fruit",
    `<g stroke-width="7"><path d="M50 34Q52 6 82 8Q78 34 50 34Z" fill="#5fc08b"/>
    <path d="M50 36C85 20 98 62 72 88Q62 96 50 91Q38 96 28 88C2 62 15 20 50 36Z" fill="#f0567a"/></g>`,
  );
}

const parade = (looks) => h("div", { class: "parade" }, looks.map(monster));
