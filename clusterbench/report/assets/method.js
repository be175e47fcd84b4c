// One method on one data set. Each part is a function, so that two methods can stand side by side.

const REPORT = embedded("report-data");
const NOISE = -1, CLUSTERS_AT_FIRST = 12, TILES = 8, MOST_STRAY_TILES = 48;

const percent = (some, whole) => some < whole && some / whole > 0.995 ? "over 99%" : some > 0 && some / whole < 0.005 ? "under 1%" : `${Math.round(100 * some / whole)}%`;
const part = (title, ...content) => element("div", { class: "part" }, element("h4", {}, title), content);
const remark = (...content) => element("p", { class: "muted" }, content);
const quoted = (dataset, label) => `“${dataset.class_names[label]}”`;
const clusterName = cluster => cluster.number === NOISE ? "Noise" : `Cluster ${cluster.name}`;
const scrolling = (label, table) => element("div", { class: "scroll", role: "group", "aria-label": label, tabindex: 0 }, table);

/** The method's row of the data set's table, which is the one source of the figures shown. */
function scoresPart(dataset, method) {
  const row = one(`#row-${REPORT.datasets.indexOf(dataset)}-${dataset.methods.indexOf(method)}`);
  const headings = row.closest("table").tHead.rows[0].cells;
  return element("div", {},
    element("dl", { class: "facts" }, [...row.cells].slice(1).filter(cell => cell.textContent).map(cell =>
      element("div", {}, element("dt", {}, headings[cell.cellIndex].textContent), element("dd", {}, cell.textContent)))),
    method.failures.map(([text, traceback]) => [element("p", { class: "notice" }, text), traceback && element("pre", {}, traceback)]),
    method.flags.map(text => element("p", { class: "notice" }, text)),
    method.gallery && remark(`What follows is from ${method.gallery.which}.`),
    !method.gallery && dataset.methods.indexOf(method) >= REPORT.mostPictured
      && remark(`Only a data set's best ${REPORT.mostPictured} methods have pictures. Use --only for a page about this one.`));
}

function mixupsPart(dataset, { gallery }) {
  if (!gallery?.confusion) return null;
  const { strays, mixups } = gallery.confusion, { noun, class_sizes: sizes } = dataset;
  const noise = gallery.clusters.find(cluster => cluster.number === NOISE);
  return part("What it confuses",
    element("p", { class: "strays" },
      `${strays.toLocaleString("en")} of ${counted(d3.sum(sizes), `labelled ${noun}`)} (${percent(strays, d3.sum(sizes))}) are strays: they are in a cluster where another class is the commonest.`,
      noise && ` ${counted(noise.size, `${noun} is`, `${noun}s are`)} left as noise.`),
    element("ul", {}, mixups.map(([own, host, count]) => element("li", {},
      element("b", {}, `${quoted(dataset, own)} with ${quoted(dataset, host)}`),
      `: ${count.toLocaleString("en")} of the ${counted(sizes[own], noun)} of ${quoted(dataset, own)} (${percent(count, sizes[own])})`))));
}

function contentOf(dataset, { number, classes: [commonest], labelled }) {
  if (number === NOISE) return "left out";
  if (!commonest) return "unlabelled";
  return commonest[1] * 2 > labelled ? `mostly ${quoted(dataset, commonest[0])}` : "mixed";
}

function matrixPart(dataset, { gallery }) {
  if (!gallery?.confusion) return null;
  const { rows, columns, counts, matched } = gallery.confusion.matrix, sizes = dataset.class_sizes;
  const rest = rows.map((label, row) => sizes[label] - d3.sum(counts[row])), hasRest = d3.sum(rest) > 0;
  const titles = columns.map(cluster => `${cluster.number === NOISE ? "Noise" : cluster.name}: ${contentOf(dataset, cluster)}`);
  if (hasRest) titles.push("Other clusters");
  const cell = (count, label, isMatched) => {
    const colour = d3.interpolateBlues(count && 0.08 + 0.85 * count / sizes[label]);
    return element("td", { class: isMatched && "matched", style: `background:${colour};color:${d3.lab(colour).l < 49.4 ? "#fff" : "#000"}` }, count || "");
  };
  const nClasses = sizes.filter(Boolean).length;
  return part("Classes by clusters",
    scrolling("Classes by clusters", element("table", { class: "confusion" },
      element("thead", {},
        element("tr", {}, element("td"), element("th", { class: "axis", colspan: titles.length, scope: "colgroup" }, "Cluster, and what it holds")),
        element("tr", {}, element("th", { class: "axis", scope: "col" }, "True class"),
          titles.map(title => element("th", { scope: "col", title }, element("span", { class: "upright" }, title))))),
      element("tbody", {}, rows.map((label, row) => element("tr", {},
        element("th", { scope: "row", title: dataset.class_names[label] }, shortened(dataset.class_names[label], 20)),
        counts[row].map((count, column) => cell(count, label, matched[row] === column)),
        hasRest && cell(rest[row], label, false)))))),
    remark(`Counts of ${dataset.noun}s, shaded by their share of the class. ACC counts the outlined cells.`,
      rows.length < nClasses && ` These are the ${rows.length} of ${nClasses} classes with the most strays.`));
}

function mapPart(dataset, { gallery }) {
  const step = gallery?.steps.find(([label]) => label === gallery.encoder), points = step && REPORT.steps[step[1]].map;
  if (!points?.length) return null;
  const groups = dataset.previews?.map(label => dataset.class_names[label] ?? "unlabelled")
    ?? gallery.previews.map(number => clusterName({ number, name: number }));
  return part("The features",
    remark(`${counted(points.length, dataset.noun)} on the first two principal components, coloured by ${dataset.previews ? "true class" : "cluster"}.`),
    mapChart(points, groups));
}

function tile(dataset, index, isStray) {
  const { columns, rows } = REPORT.sprites[dataset.key], label = dataset.previews?.[index];
  const at = `${index % columns / (columns - 1) * 100}% ${Math.floor(index / columns) / Math.max(rows - 1, 1) * 100}%`;
  const name = dataset.previews ? dataset.class_names[label] ?? "no label" : null;
  return element("span", { class: isStray ? "tile stray" : "tile" },
    element("i", { role: "img", "aria-label": `${isStray ? "A stray" : "An image"}${name ? `: ${name}` : ""}`, style: `--at:${at}` }),
    (isStray || label < 0) && name);
}

function clusterFigure(dataset, gallery, cluster, onlyStrays) {
  const commonest = cluster.classes[0], isNoise = cluster.number === NOISE;
  const isStray = index => Boolean(commonest) && !isNoise && dataset.previews[index] >= 0 && dataset.previews[index] !== commonest[0];
  const members = d3.range(gallery.previews.length).filter(index => gallery.previews[index] === cluster.number);
  // Sorted by class and then spread out, so that the few shown have the cluster's own mixture.
  const pool = d3.sort(onlyStrays ? members.filter(isStray) : members, isStray, index => dataset.previews?.[index]);
  const count = Math.min(pool.length, onlyStrays ? MOST_STRAY_TILES : TILES);
  const shown = d3.range(count).map(place => pool[Math.floor((place + 0.5) * pool.length / count)]);
  const mixture = cluster.classes.map(([label, some]) => `${percent(some, cluster.labelled)} ${quoted(dataset, label)}`).join(", ");
  const strays = commonest && !isNoise ? `; ${counted(cluster.labelled - commonest[1], "stray")}` : "";
  const unlabelled = gallery.confusion && cluster.labelled < cluster.size ? `, ${(cluster.size - cluster.labelled).toLocaleString("en")} of them unlabelled` : "";
  return element("figure", { class: "cluster", title: `Stored as cluster ${cluster.number}` },
    caption(clusterName(cluster), `${counted(cluster.size, dataset.noun)}${unlabelled}${mixture && `: ${mixture}`}${strays}.`),
    REPORT.sprites[dataset.key] && element("div", { class: "tiles" },
      shown.map(index => tile(dataset, index, isStray(index))), !count && element("small", {}, "None in the sample.")));
}

function clustersPart(dataset, { gallery }) {
  if (!gallery) return null;
  const { clusters, n_clusters: total } = gallery, hasTiles = dataset.key in REPORT.sprites;
  const sheets = element("div", { class: `clusters sprite-${dataset.key}` });
  const fill = () => sheets.replaceChildren(...clusters.slice(0, every.checked ? Infinity : CLUSTERS_AT_FIRST)
    .map(cluster => clusterFigure(dataset, gallery, cluster, strays.checked)));
  const [strays, every] = [0, 1].map(() => element("input", { type: "checkbox", onchange: fill }));
  fill();
  return part(`The ${counted(total, "cluster")}`,
    hasTiles && remark(gallery.previews.length < dataset.n_images && `Counts are of all images; the pictures are from a sample of ${gallery.previews.length}. `,
      gallery.confusion && "A stray is outlined, with its true class below."),
    element("p", {},
      hasTiles && gallery.confusion && element("label", { class: "screen-only" }, strays, " Only the strays\u2003"),
      clusters.length > CLUSTERS_AT_FIRST && element("label", {}, every, ` Show ${clusters.length < total ? "the largest" : "all"} ${clusters.length}, not only the first ${CLUSTERS_AT_FIRST}`)),
    sheets);
}

function trainingPart(dataset, { gallery }) {
  const steps = (gallery?.steps ?? []).map(([label, key]) => ({ label, ...REPORT.steps[key] }))
    .filter(step => step.reconstructions || Object.keys(step.losses).length);
  if (!steps.length) return null;
  const inputs = steps.map(step => step.label).filter(label => gallery.inputs.includes(label));
  return part("Training",
    inputs.length > 0 && remark(`${gallery.encoder} works on the features of ${inputs.join(" and ")}, so that training is shown too.`),
    element("div", { class: "wrapping" }, steps.map(step => Object.entries(step.losses).map(([stage, points]) => lossChart(step.label, stage, points)))),
    steps.filter(step => step.reconstructions).map(step => element("figure", {},
      caption(step.label, "Originals above, their reconstructions below."),
      element("img", { class: "reconstructions", alt: `Originals and their reconstructions by ${step.label}`, src: `data:image/png;base64,${step.reconstructions}` }))));
}

const parametersPart = (dataset, { parameters }) => parameters.length > 0 && part("Parameters",
  element("ul", {}, parameters.map(([label, text]) => element("li", {}, `${label}: `, element("code", {}, text)))));

function methodPanel(number, place) {
  const dataset = REPORT.datasets[number], method = dataset.methods[place], made = each => each(dataset, method);
  return element("div", {},
    made(scoresPart),
    dataset.methods.length > 1 && element("a", { class: "screen-only", href: `#versus-${number}-${place}-${place ? 0 : 1}` }, "Put it beside another method"),
    made(mixupsPart),
    element("div", { class: "wrapping" }, made(matrixPart), made(mapPart)),
    [clustersPart, trainingPart, parametersPart].map(made));
}
