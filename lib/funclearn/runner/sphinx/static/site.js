// What the theme lacks on a phone, and after a search.

function enlargeOnTap(image) {
  const button = document.createElement("button");
  button.className = "enlarge";
  button.ariaPressed = "false";
  button.title = "Enlarge or shrink";
  const frame = document.createElement("div");
  frame.className = "enlarge-frame";
  image.replaceWith(frame);
  frame.append(button);
  button.append(image);
  button.addEventListener("click", (event) => {
    const share = event.detail ? event.offsetX / image.width : 0; // stay at the part that was tapped
    button.ariaPressed = String(button.ariaPressed === "false");
    frame.scrollLeft = share * image.width - frame.clientWidth / 2;
  });
}

// On a phone each row of verdicts or of sentences becomes a block, whose cells need their headings.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const cells = [...table.querySelectorAll("td")];
  const wordy = headings.length > 2 && cells.some((cell) => cell.textContent.length > 50);
  table.classList.toggle("stacked", wordy || headings.indexOf("Verdict") > 0);
  for (const cell of cells) {
    cell.dataset.heading = headings[cell.cellIndex];
    cell.classList.toggle("number", !/\p{L}/u.test(cell.textContent) && cell.textContent.length < 24);
  }
}

// A heading such as difference_low would otherwise hold its column wide.
function breakAtUnderscores(heading) {
  const words = heading.textContent.split(/(?<=_)/);
  heading.replaceChildren(...words.flatMap((word) => [word, document.createElement("wbr")]));
}

const sayIfItScrolls = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".funclearn-table, .pst-scrollable-table-container");
    box?.classList.toggle("scrolls", box.scrollWidth > box.clientWidth + 1);
  }
});

function showFirstMatch() {
  const match = document.querySelector(":target .highlighted");
  match?.closest("details")?.setAttribute("open", "");
  match?.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("article img").forEach(enlargeOnTap);
  document.querySelectorAll(".funclearn-table table, table.table").forEach(labelCells);
  for (const table of document.querySelectorAll("article table"))
    [table, table.parentElement].forEach((box) => sayIfItScrolls.observe(box));
  document.querySelectorAll(".funclearn-table th").forEach(breakAtUnderscores);
  // On a page opened from disk, a browser ignores `download` and shows the notebook's JSON.
  if (location.protocol === "file:")
    document.querySelector("a[download][href$='.ipynb']")?.after(" (right-click to save)");
});
addEventListener("load", async () => {
  await window.MathJax?.startup?.promise; // typesetting moves the text
  if (!new URLSearchParams(location.search).has("highlight")) return;
  // Sphinx takes any page that loads its search for the search page, and the theme loads it on all.
  SphinxHighlight.highlightSearchWords();
  setTimeout(showFirstMatch, 20); // Sphinx highlights after 10 ms
});
addEventListener("click", (event) => event.target.closest("a[href]")?.closest("dialog")?.close());
