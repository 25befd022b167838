// Search, the theme and line links. The page can be read without them.
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const found = /** @type {HTMLElement} */ (document.getElementById("found"));
const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".line, .item")]);

/** @param {Element | null} element */
function unfold(element) {
  for (let fold = element?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    fold.open = true;
  }
}

/** Scrolls each log to its cause. @param {ParentNode} within */
function centre(within) {
  for (const log of within.querySelectorAll(".log")) {
    const line = log.querySelector(":target") ?? log.querySelector(".hit");
    if (line instanceof HTMLElement) log.scrollTop = line.offsetTop - log.clientHeight / 2;
  }
}

function filter() {
  const wanted = search.value.toLowerCase();
  let matches = 0;
  for (const row of rows) {
    row.hidden = !row.textContent?.toLowerCase().includes(wanted);
    if (wanted && !row.hidden) {
      matches += 1;
      unfold(row);
    }
  }
  found.textContent = wanted ? `${matches} found` : "";
  if (!wanted) centre(document);
}

function follow() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  search.value = "";
  unfold(target);
  filter();
  target.scrollIntoView({ block: target.matches(".line") ? "center" : "start" });
}

search.addEventListener("input", filter);
window.addEventListener("hashchange", follow);
for (const fold of document.querySelectorAll("details")) {
  fold.addEventListener("toggle", () => centre(fold));
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
document.getElementById("theme")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
document.getElementById("tools")?.removeAttribute("hidden");
centre(document);
follow();
