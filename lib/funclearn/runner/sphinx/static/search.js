// Sphinx ranks whole pages by single words. This ranks sections, with phrases and headings first.

const stemmer = new Stemmer();
const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
const stems = (text) => ` ${words(text).map((word) => stemmer.stemWord(word)).join(" ")} `;
const query = new URLSearchParams(location.search).get("q")?.trim() ?? "";
const phrase = stems(query);
// Only spaces separate the terms, so "R-hat" is not found in a section with "R" and "hat".
const typed = query.split(/\s+/).filter((term) => words(term).length);
const telling = typed.filter((term) => !stopwords.has(term.toLowerCase()));
const terms = (telling.length ? telling : typed).map(stems);

function score(section) {
  const [title, prose, all] = [section.title, section.prose, section.text].map(stems);
  if (!terms.length || !terms.every((term) => all.includes(term))) return 0;
  const inTitle = terms.filter((term) => title.includes(term)).length / terms.length;
  const inProse = Math.min(prose.split(phrase).length - 1, 5);
  const whole = 4 * (title === phrase) + 2 * title.includes(phrase) + all.includes(phrase);
  return 1 + 100 * whole + 10 * inProse + 20 * inTitle;
}

const isMatch = (word) => terms.some((term) => stems(word).includes(term));

function excerpt(prose) {
  const paragraph = Object.assign(document.createElement("p"), { className: "context" });
  const all = prose.split(" ");
  const begins = (_, at) => stems(all.slice(at, at + typed.length).join(" ")).includes(phrase);
  const at = all.some(begins) ? all.findIndex(begins) : all.findIndex(isMatch);
  const start = Math.max(at - 10, 0);
  if (start) paragraph.append("… ");
  for (const word of all.slice(start, start + 35)) {
    const node = document.createElement(isMatch(word) ? "mark" : "span");
    paragraph.append(Object.assign(node, { textContent: word }), " ");
  }
  if (all.length > start + 35) paragraph.append("…");
  return paragraph;
}

function result(section) {
  const found = new Set(section.text.match(/[\p{L}\p{N}_-]+/gu)?.filter(isMatch));
  const link = Object.assign(document.createElement("a"), {
    href: `${section.page}.html?highlight=${encodeURIComponent([...found].join(" ") || query)}#${section.id}`,
    textContent: [...new Set([section.pageTitle, section.title])].join(" > "),
  });
  const item = document.createElement("li");
  item.append(link, excerpt(section.prose));
  return item;
}

addEventListener("DOMContentLoaded", () => {
  if (!query) return;
  document.querySelector(".bd-search-container input[name=q]").value = query;
  const hits = SECTIONS.map((section) => [score(section), section]).filter(([points]) => points);
  hits.sort(([a], [b]) => b - a);
  const summary = `Search finished. Sections found: ${hits.length}.`;
  const list = Object.assign(document.createElement("ul"), { className: "search" });
  list.append(...hits.map(([, section]) => result(section)));
  const paragraph = Object.assign(document.createElement("p"), { textContent: summary });
  document.getElementById("search-results").append(paragraph, list);
});
