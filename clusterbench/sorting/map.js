"use strict";
// The map: a dot for each image, and beside it the images around a chosen spot.

const MAP_SIDE = 1000, MAP_MARGIN = 40, MAP_STEP = 25, N_NEARBY = 24;
const colourOf = (number, lightness) => number === NOISE ? "#888" : `hsl(${number * 137.5} 70% ${lightness}%)`;
let spot = null;

function drawMap(canvas) {
  const { rows, points } = data.layout, pen = canvas.getContext("2d"), places = new Map();
  const scale = canvas.width / (canvas.clientWidth || canvas.width);
  pen.reset();
  pen.translate(MAP_MARGIN, MAP_MARGIN);
  const radius = Math.max(2, Math.min(9, 180 / Math.sqrt(rows.length)));
  rows.forEach((image, at) => {
    pen.fillStyle = colourOf(clusters[image], 50);
    pen.beginPath();
    pen.arc(...points[at], radius, 0, 7);
    pen.fill();
    if (!places.has(clusters[image])) places.set(clusters[image], []);
    places.get(clusters[image]).push(points[at]);
  });
  Object.assign(pen, { font: `600 ${13 * scale}px system-ui`, textAlign: "center", lineWidth: 4 * scale, lineJoin: "round", strokeStyle: "#fff" });
  for (const [number, own] of [...places].sort((a, b) => b[1].length - a[1].length).slice(0, 80)) {
    const label = names[number]?.slice(0, 24) || (number === NOISE ? "" : number);
    const [x, y] = [0, 1].map(axis => own.map(point => point[axis]).sort((a, b) => a - b)[own.length >> 1]);
    const reach = Math.max(0, pen.measureText(label).width / 2 - MAP_MARGIN);
    const where = [Math.max(reach, Math.min(MAP_SIDE - reach, x)), y - 2 * radius];
    pen.fillStyle = colourOf(number, 22);
    pen.strokeText(label, ...where);
    pen.fillText(label, ...where);
  }
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 2 * scale });
  pen.beginPath();
  pen.arc(...spot, MAP_STEP, 0, 7);
  pen.stroke();
}

function nearby() {
  const { rows, points } = data.layout;
  const distances = points.map(([x, y]) => Math.hypot(x - spot[0], y - spot[1]));
  return [...rows.keys()].sort((a, b) => distances[a] - distances[b]).slice(0, N_NEARBY).map(at => rows[at]);
}

function mapView() {
  const side = MAP_SIDE + 2 * MAP_MARGIN, beside = element("div");
  const list = () => beside.replaceChildren(...grid("Images near the spot", nearby(), image => groupTitle(clusters[image])));
  function go(to) {
    spot = to.map(value => Math.max(0, Math.min(MAP_SIDE, value)));
    drawMap(canvas);
    list();
  }
  const canvas = element("canvas", {
    width: side, height: side, tabindex: 0, role: "application",
    "aria-label": "Map of the images. The arrow keys move the spot.",
    onclick: event => go([event.offsetX, event.offsetY].map(value => value * side / canvas.clientWidth - MAP_MARGIN)),
    onkeydown(event) {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!step) return;
      event.preventDefault();
      go(spot.map((value, axis) => value + MAP_STEP * step[axis]));
    },
  });
  spot ??= data.layout.points[0];
  list();
  queueMicrotask(() => drawMap(canvas));  // once it is on the page, and has a width
  const count = data.layout.rows.length;
  const sample = count < data.paths.length ? ` It shows a sample of ${counted(count, "image")}.` : "";
  return [
    lead(`Similar images lie close together; long distances mean little.${sample} Click a spot, or use the arrow keys, to see the images there.`),
    element("div", { class: "map" }, canvas, beside),
  ];
}
