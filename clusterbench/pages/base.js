"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** What the template gave to `embed(name, value)`. */
const embedded = name => JSON.parse(document.getElementById(name).textContent);

/** A new element. Strings among the children become text, never markup. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  const isAbsent = value => value === null || value === undefined || value === false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made[name] = value;
    else if (!isAbsent(value)) made.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (!isAbsent(child)) made.append(child);
  return made;
}

/** counted(1200, "image") is "1,200 images". */
const counted = (count, singular, plural = `${singular}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;

/** Hand the reader a file. */
function download(name, text, type = "text/plain") {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
}
