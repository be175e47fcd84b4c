"use strict";
// The sorting as it was written, and the person's changes on top of it.

const data = embedded("sorting");
const NOISE = -1;
const byTypicality = Int32Array.from(data.paths.keys())
  .sort((a, b) => data.typicality[b] - data.typicality[a] || a - b);

/** Each is {group, name}, {images, to, name?} or {from, to}. */
let changes = [];
let savedChanges = "[]";
let clusters, names, groups, nextNumber;

function replay() {
  clusters = Int32Array.from(data.clusters);
  names = { ...data.names };
  nextNumber = data.next_number;
  for (const change of changes) {
    if ("group" in change) names[change.group] = change.name;
    else if ("images" in change) {
      for (const image of change.images) clusters[image] = change.to;
      if (change.name) names[change.to] = change.name;
      nextNumber = Math.max(nextNumber, change.to + 1);
    } else {
      clusters = clusters.map(cluster => cluster === change.from ? change.to : cluster);
      names[change.to] ||= names[change.from];
    }
  }
  const last = number => number === NOISE ? Infinity : number;
  groups = new Map([...new Set(clusters)].sort((a, b) => last(a) - last(b)).map(number => [number, []]));
  for (const image of byTypicality) groups.get(clusters[image]).push(image);
}

const isUnsaved = () => JSON.stringify(changes) !== savedChanges;
const groupNumber = number => number === NOISE ? "Noise" : `Group ${number}`;
const groupTitle = number => names[number] ? `${names[number]} (${number})` : groupNumber(number);

// The browser keeps the changes, so that a closed tab loses nothing. It may refuse to.
const storageKey = `clusterbench-${data.stamp}`;

function remember() {
  try {
    localStorage.setItem(storageKey, JSON.stringify({ changes, isSaved: !isUnsaved() }));
  } catch {}
}

function recall() {
  try {
    const kept = JSON.parse(localStorage.getItem(storageKey));
    changes = kept.changes;
    if (kept.isSaved) savedChanges = JSON.stringify(changes);
  } catch {}
}

function csvCell(text) {
  const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** A byte of a file name that is not UTF-8 came as a lone surrogate, and goes back as that byte. */
function asBytes(text) {
  const parts = text.split(/([\udc80-\udcff])/u);
  return new Blob(parts.map((part, at) => at % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));
}

function saveAssignments() {
  const path = image => image < 0 ? "" : csvCell(data.root + data.paths[image]);
  const lines = data.paths.map((_, image) => [
    path(image), clusters[image], csvCell(names[clusters[image]] ?? ""), data.typicality[image],
    path(data.originals[image]),
  ].join(",") + "\n");
  download("assignments.csv", asBytes("path,cluster,name,typicality,duplicate_of\n" + lines.join("")), "text/csv");
  savedChanges = JSON.stringify(changes);
  remember();
}
