// Sphinx finds the pages. This leads each result to its best section, and quotes that section.

const stemmer = new Stemmer();
const stem = (word) => stemmer.stemWord(word.toLowerCase());
const query = new URLSearchParams(location.search).get("q") ?? "";
const wanted = splitQuery(query).filter((word) => !stopwords.has(word.toLowerCase())).map(stem);
const matches = (text) => splitQuery(text).filter((word) => wanted.includes(stem(word)));

function score(section) {
  const terms = (text) => new Set(matches(text).map(stem)).size;
  const inProse = matches(section.prose).length;
  return 100 * terms(section.words) + 20 * terms(section.title) + 10 * terms(section.prose) + inProse;
}

function excerpt(prose) {
  const paragraph = document.createElement("p");
  paragraph.className = "context";
  const words = prose.split(" ");
  const at = words.findIndex((word) => matches(word).length);
  const start = Math.max(at - 10, 0);
  if (start) paragraph.append("… ");
  for (const word of words.slice(start, start + 35)) {
    const node = document.createElement(matches(word).length ? "mark" : "span");
    node.textContent = word;
    paragraph.append(node, " ");
  }
  if (words.length > start + 35) paragraph.append("…");
  return paragraph;
}

function improve(result) {
  const link = result.querySelector("a");
  const [file, anchor] = link.getAttribute("href").split("#");
  if (anchor?.includes("funclearn.")) return; // a name in the API reference
  const sections = SECTIONS[file.replace(/\.html$/, "")];
  const best =
    sections.find((section) => section.id === anchor) ??
    sections.reduce((a, b) => (score(b) > score(a) ? b : a));
  const found = matches(best.words);
  link.href = `${file}?highlight=${encodeURIComponent(found.join(" ") || query)}#${best.id}`;
  link.textContent = best === sections[0] ? best.title : `${sections[0].title} > ${best.title}`;
  result.append(excerpt(best.prose));
  const earlier = [...result.parentNode.querySelectorAll("a")].find((a) => a.href === link.href);
  if (earlier !== link) result.hidden = true;
  localStorage.removeItem("sphinx_highlight_terms"); // it would override the link's words
}

new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  added.filter((node) => node.matches?.("ul.search > li")).forEach(improve);
}).observe(document.documentElement, { childList: true, subtree: true });
