// The charts, drawn with Observable Plot at the width that they have, so that text keeps its size.

const [BLUE, ORANGE, INK, GREY] = ["#1f5fae", "#c96a00", "#1b2430", "#566171"];
const COLOURS = d3.schemeTableau10;
const SHAPES = { circle: "●", square: "■", diamond: "◆", triangle: "▲", cross: "✚", star: "★" };
const shapeOf = number => Object.keys(SHAPES)[number % Object.keys(SHAPES).length];
const [NARROW, PAPER_WIDTH] = [560, 700];

const drawn = new WeakMap();
const resizes = new ResizeObserver(changes => requestAnimationFrame(() => changes.forEach(change => redraw(change.target))));

/** Makes `figure` show `draw(width)`, now and whenever its width changes. */
function fitted(figure, draw) {
  drawn.set(figure, { draw });
  resizes.observe(figure);
  return figure;
}

function redraw(figure, width = figure.clientWidth) {
  const state = drawn.get(figure);
  if (!figure.isConnected) resizes.unobserve(figure);
  if (!width || width === state.width) return;
  state.width = width;
  figure.replaceChildren(...state.draw(width).filter(Boolean));
}

const redrawAll = within => all(".chart", within).forEach(figure => redraw(figure));
const chart = draw => fitted(element("figure", { class: "chart" }), draw);
const caption = (title, text = "") => element("figcaption", {}, element("b", {}, title), " ", text);
const shortened = (text, most) => text.length <= most ? text : `${text.slice(0, most / 2)}…${text.slice(-most / 2)}`;

const ruler = Object.assign(element("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" });
const widthOf = text => ruler.measureText(text).width;

function cutToFit(text, room) {
  let most = Math.min(text.length, 200);
  while (most > 4 && widthOf(shortened(text, most)) > room) most -= 2;
  return shortened(text, most);
}

/** A legend, from [name, colour, shape] triples. */
const key = entries => element("div", { class: "key" }, entries.map(([name, colour, shape = "circle"]) =>
  element("span", {}, element("span", { style: `color:${colour}`, "aria-hidden": "true" }, SHAPES[shape]), "\u00a0", name)));

function plot(ariaLabel, { x, y, ...options }) {
  const axis = { labelAnchor: "center", labelArrow: "none", grid: true };
  const svg = Plot.plot({
    ariaLabel, style: { fontSize: "12px" }, marginBottom: 42, marginTop: 10, marginLeft: 56,
    x: { ...axis, labelOffset: (options.marginBottom ?? 42) - 7, ...x }, y: { ...axis, ...y }, ...options,
  });
  svg.setAttribute("role", "img");
  for (const layer of all("g[aria-label]", svg)) layer.removeAttribute("aria-label");
  return svg;
}

/** A plot with a row for each name. Where it is narrow, the names go above their rows. */
function rowPlot(label, names, width, x, marks, { named = true, above = width < NARROW } = {}) {
  const rows = d3.range(names.length), texts = names.map(name => cutToFit(name, above ? width - 36 : width * 0.5));
  const text = row => texts[row];
  const atLeft = named && !above;
  return plot(label, {
    width, height: names.length * (above ? 40 : 24) + 58, marginTop: 16, marginRight: 18,
    marginLeft: atLeft ? d3.max(texts, widthOf) + 16 : 18,
    x: { ticks: Math.max(3, width / 130), ...x },
    y: { type: "point", domain: rows, label: null, tickSize: 0, tickFormat: atLeft ? text : () => "" },
    marks: [...marks, above ? Plot.text(rows, { y: row => row, text, frameAnchor: "left", dy: -14 }) : null],
  });
}

function scoresChart({ title, metric, key: explanation, limits, rows, machines }, width) {
  const names = rows.map(row => row.method), y = (_, place) => place;
  const seeds = rows.flatMap((row, place) => row.seeds.map(value => ({ value, place })));
  const times = rows.flatMap((row, place) => row.times.map(([seconds, machine]) => ({ seconds, machine, place })));
  const isWide = width >= NARROW + 120, above = !isWide;
  const [left, right] = isWide ? [Math.round(width * 0.7), Math.round(width * 0.3) - 1] : [width, width];
  const scores = rowPlot(`${metric} of each method on ${title}`, names, left, { label: metric, domain: limits }, [
    Plot.ruleY(rows, { y, x1: row => row.interval?.[0], x2: row => row.interval?.[1], stroke: INK, clip: true }),
    Plot.dot(seeds, { x: "value", y: "place", r: 4, fill: BLUE, fillOpacity: 0.55, title: seed => seed.value.toPrecision(3) }),
    Plot.vector(rows, { x: "mean", y, shape: "spike", r: 0, length: 15, stroke: INK, strokeWidth: 2, anchor: "middle" }),
    Plot.dot(rows, { x: "best_seed", y, r: 7, stroke: ORANGE }),
  ], { above });
  const [least, most] = d3.extent(times, time => Math.log10(time.seconds));
  const powers = d3.range(Math.floor(least - 0.1), Math.ceil(most + 0.1) + 1).map(power => Number(`1e${power}`));
  const axis = { type: "log", label: "Seconds a seed (log scale)", domain: d3.extent(powers), ticks: powers, tickFormat: String };
  const speed = rowPlot(`Time of each method on ${title}`, names, right, axis, machines.map((machine, number) =>
    Plot.dot(times.filter(time => time.machine === machine), { x: "seconds", y: "place", r: 4, fill: GREY, symbol: shapeOf(number) })
  ), { named: false, above });
  return [
    caption(`${title}: score and time.`, explanation),
    element("div", { class: isWide && "beside" }, scores, speed),
    machines.length > 1 && key(machines.map((machine, number) => [machine, GREY, shapeOf(number)])),
  ];
}

function ranksChart({ methods, ranks, critical, spans }, width) {
  return [
    caption("Mean ranks.", `A bar spans methods that are not separated. The critical difference is ${critical.toFixed(2)}.`),
    rowPlot("Mean rank of each method", methods, Math.min(width, 800), { label: "Mean rank (1 is best)", inset: 10 }, [
      Plot.ruleY(spans, { y: span => span[0], x1: span => ranks[span[0]], x2: span => ranks[span[1]], stroke: INK, strokeWidth: 3 }),
      Plot.dot(ranks, { x: rank => rank, y: (_, place) => place, r: 5, fill: BLUE }),
    ]),
  ];
}

function sweepChart({ title, parameter, metric, scale, ticks, limits, series }, width) {
  const isNumeric = scale !== "categories", labels = new Map(ticks);
  const isCrowded = (d3.max(ticks, tick => widthOf(tick[1])) + 8) * ticks.length > width - 80;
  const marks = series.flatMap(([name, points], number) => {
    const colour = COLOURS[number], dx = (number - (series.length - 1) / 2) * (isNumeric ? 3 : 7);
    return [
      isNumeric ? Plot.line(points, { x: "x", y: "mean", stroke: colour, dx }) : null,
      Plot.ruleX(points, { x: "x", y1: point => point.interval?.[0], y2: point => point.interval?.[1], stroke: colour, strokeWidth: 1.5, dx, clip: true }),
      Plot.dot(points, { x: "x", y: "mean", fill: colour, r: 4, dx, symbol: shapeOf(number), title: point => `${name}, ${point.label}: ${point.mean.toPrecision(3)}` }),
      Plot.dot(points.filter(point => point.is_chosen), { x: "x", y: "mean", stroke: INK, r: 9, dx }),
    ];
  });
  const named = ticks.length ? { ticks: [...labels.keys()], tickFormat: x => cutToFit(labels.get(x), isCrowded ? 110 : width), tickRotate: isCrowded ? -35 : 0 } : {};
  return [
    caption(title),
    plot(title, {
      width, height: isCrowded ? 370 : 310, marginBottom: isCrowded ? 102 : 42, marks,
      x: { type: isNumeric ? scale : "point", label: parameter, inset: 20, ...named },
      y: { label: metric, domain: limits, inset: 6 },
    }),
    key(series.map(([name], number) => [name, COLOURS[number], shapeOf(number)])),
    series.some(([, points]) => points.some(point => point.is_chosen)) && element("small", {}, "A ring marks the setting that is chosen without labels."),
  ];
}

const lossChart = (step, stage, points) => chart(width => [
  caption(step),
  plot(`Loss of ${step} by ${stage}`, {
    width, height: 200,
    x: { label: stage, ticks: 5, interval: points.length < 6 ? 1 : undefined, type: "linear", tickFormat: "d" },
    y: { label: "Training loss", ticks: 5, nice: true, tickFormat: "~g" },
    marks: [Plot.line(points, { stroke: BLUE }), Plot.dot(points.length < 20 ? points : [], { fill: BLUE })],
  }),
]);

/** `groups` has the name of each point's class or cluster. The commonest get the colours. */
const mapChart = (points, groups) => chart(width => {
  const sizes = d3.rollup(groups, members => members.length, name => name), hasRest = sizes.size > COLOURS.length;
  const coloured = d3.sort(sizes.keys(), name => -sizes.get(name)).slice(0, COLOURS.length - hasRest);
  coloured.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const colour = name => COLOURS[coloured.indexOf(name)] ?? "#cfd4db";
  const side = Math.min(width, 420), axis = label => ({ label, domain: [0, 1], ticks: 5, inset: 6 });
  return [
    plot("The features' first two principal components", {
      width: side, height: side * 0.85, color: { type: "identity" },
      x: axis("First component (scaled)"), y: axis("Second component (scaled)"),
      marks: [Plot.dot(points, { x: p => p[0] / 1000, y: p => p[1] / 1000, r: 3, fill: (_, i) => colour(groups[i]), title: (_, i) => groups[i] })],
    }),
    key([...coloured, ...(hasRest ? ["all others"] : [])].map(name => [name, colour(name)])),
  ];
});

/** `rows` are { name, first, second }: two methods' shares of each class. */
const recallChart = (rows, names) => chart(width => {
  const y = (_, place) => place, axis = { label: "Share of the class in its matched cluster", domain: [0, 1], tickFormat: "%", inset: 8 };
  return [
    key([[names[0], BLUE], [names[1], ORANGE, "diamond"]]),
    rowPlot("Each class under the two methods", rows.map(row => row.name), Math.min(width, 760), axis, [
      Plot.ruleY(rows, { y, x1: "first", x2: "second", stroke: "#aab3bf", strokeWidth: 3 }),
      Plot.dot(rows, { y, x: "first", r: 6, fill: BLUE }),
      Plot.dot(rows, { y, x: "second", r: 4, fill: ORANGE, symbol: "diamond" }),
    ], { above: false }),
  ];
});
