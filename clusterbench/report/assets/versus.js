// Two methods on one data set: the test between them, and then their pictures side by side.

const MOST_CLASSES_COMPARED = 20, MOST_IN_GRID = 20;

/** The test of `first` minus `second`. Each pair is stored once, the other way being its mirror. */
function testOf(tests, first, second) {
  const found = tests.pairs[`${Math.min(first, second)},${Math.max(first, second)}`];
  if (!found) return null;
  const [difference, low, high, p, verdict] = found;
  if (first < second) return { difference, low, high, p, verdict };
  const mirrored = { better: "worse", worse: "better" }[verdict] ?? verdict;
  return { difference: -difference, low: high && -high, high: low && -low, p, verdict: mirrored };
}

function answer(dataset, first, second) {
  const [tests] = dataset.tests, test = testOf(tests, first, second);
  const [a, b] = [first, second].map(place => dataset.methods[place].name);
  if (first === second) return "Choose two different methods.";
  if (tests.shown[first] === null || tests.shown[second] === null) return `${tests.shown[first] === null ? a : b} has no ${tests.metric} here.`;
  if (!test && Math.max(first, second) >= REPORT.mostPaired) return `This page has the tests among the best ${REPORT.mostPaired} methods. For this pair, see tests.csv or use --only.`;
  return {
    better: `${a} is better than ${b} on ${tests.metric}.`,
    worse: `${a} is worse than ${b} on ${tests.metric}.`,
    close: `${a} and ${b} are shown to be close on ${tests.metric}.`,
    undecided: `These runs cannot tell whether ${a} or ${b} is better on ${tests.metric}. That is not a tie.`,
    untestable: `${a} and ${b} cannot be tested on ${tests.metric}: there is one seed, or no variance.`,
  }[test?.verdict] ?? `${tests.metric} depends on the other runs, so no test applies to it.`;
}

function differences(dataset, first, second) {
  const titles = ["Mean of all seeds", "First", "Second", "Difference", "Verdict on the first", "95% interval", "p (Holm)"];
  const rows = dataset.tests.map(tests => {
    const test = testOf(tests, first, second), signed = d3.format(`+.${tests.decimals}f`);
    const isTested = test && test.low !== null && test.p !== null;
    const cells = [
      tests.shown[first], tests.shown[second], test && signed(test.difference || 0),
      test && element("span", { class: `pill ${test.verdict}` }, REPORT.verdicts[test.verdict]),
      isTested && `${signed(test.low)}\u00a0to\u00a0${signed(test.high)}`, isTested && d3.format(".2~g")(test.p),
    ];
    return element("tr", {}, element("th", { scope: "row" }, tests.metric), cells.map(cell => element("td", {}, cell || "–")));
  });
  return scrolling("The difference on each metric", element("table", { class: "differences" },
    element("thead", {}, element("tr", {}, titles.map(title => element("th", { scope: "col" }, title)))), element("tbody", {}, rows)));
}

function byClass(dataset, methods) {
  const [first, second] = methods.map(method => method.gallery?.confusion?.hits);
  if (!first || !second) return null;
  const rows = dataset.class_sizes.flatMap((size, label) =>
    size ? [{ name: dataset.class_names[label], first: first[label] / size, second: second[label] / size }] : []);
  const shown = d3.sort(rows, row => -Math.abs(row.first - row.second)).slice(0, MOST_CLASSES_COMPARED);
  return part("Where they differ, by true class",
    shown.length < rows.length && remark(`The ${shown.length} of ${rows.length} classes that differ most.`),
    recallChart(d3.sort(shown, row => row.second - row.first), methods.map(method => `${method.name} (${method.gallery.which})`)));
}

function pairGrid(dataset) {
  const [tests] = dataset.tests, number = REPORT.datasets.indexOf(dataset);
  const places = d3.range(Math.min(dataset.methods.length, MOST_IN_GRID)).filter(place => tests.shown[place] !== null);
  if (places.length < 3 || !Object.keys(tests.pairs).length) return null;
  const cell = (row, column) => {
    const verdict = testOf(tests, row, column)?.verdict;
    // The menus above reach every pair by keyboard, without hundreds of stops.
    return element("td", {}, verdict && element("a", { class: verdict, href: `#versus-${number}-${row}-${column}`, tabindex: -1, title: REPORT.verdicts[verdict] }, REPORT.marks[verdict]));
  };
  return element("details", { class: "part" },
    element("summary", {}, `Every pair${dataset.methods.length > MOST_IN_GRID ? ` among the best ${MOST_IN_GRID}` : ""}, on ${tests.metric}`),
    remark("The row is ↑ better, ↓ worse or † shown to be close. ? is undecided, which is not a tie."),
    scrolling("Every pair", element("table", { class: "pairs" },
      element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Method"), places.map(place => element("th", { scope: "col" }, place + 1)))),
      element("tbody", {}, places.map(row => element("tr", {},
        element("th", { scope: "row" }, `${row + 1}. ${shortened(dataset.methods[row].name, 40)}`), places.map(column => cell(row, column))))))));
}

function versusPanel(dataset, first, second) {
  const methods = [first, second].map(place => dataset.methods[place]);
  const rows = [scoresPart, mixupsPart, matrixPart, clustersPart, mapPart, trainingPart, parametersPart].map(each => {
    const sides = methods.map(method => each(dataset, method));
    return sides.some(Boolean) && element("div", { class: "two" },
      sides.map((side, place) => element("div", {}, side && [element("p", { class: "whose" }, methods[place].name), side])));
  });
  return element("div", {},
    differences(dataset, first, second),
    element("small", {}, "The p-value and the verdict are corrected for the number of comparisons; the interval is not."),
    pairGrid(dataset),
    byClass(dataset, methods),
    element("div", {}, element("div", { class: "two names" }, methods.map(method => element("b", {}, method.name))), rows));
}

function showVersus(number, first, second) {
  const dataset = REPORT.datasets[number];
  const offer = (menu, names, chosen) => {
    menu.replaceChildren(...names.map((name, place) => new Option(name, place)));
    menu.value = chosen;
  };
  const names = dataset.methods.map(method => method.name);
  offer(one("#versus-data"), REPORT.datasets.map(each => each.title), number);
  offer(one("#versus-first"), names, first);
  offer(one("#versus-second"), names, second);
  one(".answer").textContent = `${dataset.title}: ${answer(dataset, first, second)}`;
  one("#versus-result").replaceChildren(versusPanel(dataset, first, second));
  redrawAll(one("#versus-result"));
}

function startVersus() {
  const menus = all("#versus select");
  for (const menu of menus) menu.onchange = () => {
    const number = Number(menus[0].value), names = REPORT.datasets[number].methods.map(method => method.name);
    // The same two methods, if another data set has them.
    const [first, second] = menus.slice(1).map((each, side) => {
      const place = names.indexOf(each.selectedOptions[0].textContent);
      return place >= 0 ? place : Math.min(side, names.length - 1);
    });
    showVersus(number, first, second);
    history.replaceState(null, "", `#versus-${number}-${first}-${second}`);
  };
  const number = REPORT.datasets.findIndex(dataset => dataset.methods.length > 1);
  showVersus(Math.max(number, 0), 0, number < 0 ? 0 : 1);
}
