// What brings the page to life: sorting, links, the contents, and printing.

function sortBy(heading) {
  const table = heading.closest("table"), rows = [...table.tBodies[0].rows];
  const cellOf = row => row.cells[heading.cellIndex];
  const isNumeric = rows.some(row => "value" in cellOf(row).dataset), before = heading.getAttribute("aria-sort");
  const sign = (before ? before === "descending" : !isNumeric) ? 1 : -1;
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator("en", { numeric: true });
  table.tBodies[0].append(...rows.sort((...two) => {
    const [a, b] = two.map(cellOf), [x, y] = [a.dataset.value, b.dataset.value];
    if (x && y) return sign * (x - y);
    return x ? -1 : y ? 1 : sign * compare(a.textContent, b.textContent);
  }));
}

/** A method's pictures are made when it is first opened, which keeps a long page quick. */
function fillMethod(details) {
  if (!details.open) return;
  if (details.children.length === 1) details.append(methodPanel(...details.id.split("-").slice(1).map(Number)));
  redrawAll(details);
}

function follow(hash) {
  const [kind, ...numbers] = hash.slice(1).split("-"), [number, ...places] = numbers.map(Number);
  if (!places.length || !places.every(place => REPORT.datasets[number]?.methods[place])) return;
  if (kind === "method" && places.length === 1) {
    const details = one(`#method-${number}-${places[0]}`);
    details.open = true;
    fillMethod(details);
    details.scrollIntoView();
    one("summary", details).focus({ preventScroll: true });
  } else if (kind === "versus" && places.length === 2 && one("#versus")) {
    showVersus(number, ...places);
    one("#versus").scrollIntoView();
    one("#versus-second").focus({ preventScroll: true });
  }
}

function startContents() {
  const contents = one("nav details"), links = all("nav a"), narrow = matchMedia("screen and (max-width: 900px)");
  const fold = () => { contents.open = !narrow.matches; };
  const markPlace = () => {
    const current = links.findLast(link => one(link.hash).getBoundingClientRect().top < innerHeight / 3);
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
  };
  fold();
  narrow.onchange = fold;
  for (const link of links) link.onclick = fold;
  addEventListener("scroll", markPlace, { passive: true });
}

// A rule for each sprite, since a picture in a custom property would be copied for every tile.
document.head.append(element("style", {}, Object.entries(REPORT.sprites).map(([name, { address, columns, aspect }]) =>
  `.sprite-${name} i { background-image: url(${address}); background-size: ${columns * 100}% auto; aspect-ratio: ${aspect} }`)));

for (const figure of all("[data-chart]")) {
  const content = REPORT.charts[figure.dataset.chart];
  fitted(figure, width => ({ scores: scoresChart, ranks: ranksChart, sweep: sweepChart })[content.kind](content, width));
}
for (const button of all(".sortable thead button")) button.onclick = () => sortBy(button.parentElement);
for (const details of all(".method")) details.ontoggle = () => fillMethod(details);
one("#copy").onclick = async () => {
  getSelection().selectAllChildren(one("#commands"));
  one("#copied").textContent = await navigator.clipboard?.writeText(one("#commands").textContent).then(() => "Copied.", () => "") || "Selected: press Ctrl+C.";
};
addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && follow(location.hash));
addEventListener("beforeprint", () => all("[data-chart]:not([data-chart^=sweep])").forEach(figure => redraw(figure, PAPER_WIDTH)));
addEventListener("afterprint", () => redrawAll(document));

startContents();
redrawAll(document);
all(".method[open]").forEach(fillMethod);
if (one("#versus")) startVersus();
follow(location.hash);
